// A folder that appears whole or not at all.
#pragma once

#include <filesystem>

namespace phasor::cli {

/// Is filled beside the folder, and takes its place on Commit(). Throws filesystem_error.
class OutputFolder {
 public:
  explicit OutputFolder(std::filesystem::path path);
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  /// Where to put the contents.
  const std::filesystem::path& draft() const { return draft_; }
  /// Copies a file or folder into the draft. A link becomes what it points to.
  void Add(const std::filesystem::path& source) const;

  /// Deletes whatever the folder held.
  void Commit() const;

 private:
  std::filesystem::path path_;
  /// Holds the draft, and after Commit() what that replaced.
  std::filesystem::path scratch_;
  std::filesystem::path draft_;
};

}  // namespace phasor::cli
