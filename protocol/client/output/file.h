// A file that appears whole or not at all.
#pragma once

#include <kj/io.h>
#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "protocol/client/output/scratch.h"

namespace phasor::client {

/// Writes a temporary file, which Commit() renames over the target. A device or pipe is written
/// directly. Methods throw filesystem_error.
class OutputFile {
 public:
  /// A new file gets `mode`, less the umask. One that is replaced keeps its own.
  explicit OutputFile(std::filesystem::path path, mode_t mode = 0666)
      : path_(std::move(path)), mode_(mode) {}

  void Write(std::string_view bytes);
  /// Calls `first`, if given, just before the file appears. No signal comes between the two.
  void Commit(const std::function<void()>& first = {});

 private:
  void Open();

  std::filesystem::path path_;
  mode_t mode_;
  std::optional<Scratch> scratch_;
  kj::AutoCloseFd file_;
  std::size_t written_ = 0;
};

/// The format of an export that a file's ending names, such as "pbtxt".
std::optional<std::string_view> FormatOfEnding(const std::filesystem::path& path);

}  // namespace phasor::client
