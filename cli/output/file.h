// A file that appears whole or not at all.
#pragma once

#include <sys/types.h>

#include <cstdio>
#include <filesystem>
#include <string_view>

namespace phasor::cli {

/// Writes beside the file, and takes its place on Commit(). A device or pipe is written directly.
/// Every failure is `bad-file`.
class OutputFile {
 public:
  /// A new file gets `mode`, less the umask. One that is replaced keeps its own.
  explicit OutputFile(std::filesystem::path path, mode_t mode = 0666)
      : path_(std::move(path)), mode_(mode) {}
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void Write(std::string_view bytes);
  void Commit();

 private:
  void Open();
  void Check(bool succeeded) const;

  std::filesystem::path path_;
  mode_t mode_;
  /// Empty unless there is a draft to rename or remove.
  std::string draft_;
  std::FILE* stream_ = nullptr;
};

}  // namespace phasor::cli
