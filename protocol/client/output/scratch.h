// A hidden folder in which an output is made, so that the output appears whole or not at all.
#pragma once

#include <filesystem>
#include <functional>

#include "protocol/client/failure.h"

namespace phasor::client {

/// The folder is removed with this object. It is also removed if the process exits first, or is
/// ended by SIGINT, SIGTERM, SIGHUP or SIGQUIT. A signal that the program ignores or handles itself
/// is left to the program. Methods throw filesystem_error.
class Scratch {
 public:
  /// `parent` is on the output's file system. Empty means the current folder.
  explicit Scratch(const std::filesystem::path& parent);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const std::filesystem::path& path() const { return path_; }

  /// Syncs the contents to disk, and calls `move_out`. A signal waits until that has returned.
  void Publish(const std::function<void()>& move_out) const;

 private:
  std::filesystem::path path_;
};

/// Throws the filesystem_error that errno stands for, unless the call succeeded.
void CheckCall(bool succeeded, const std::filesystem::path& path);

/// Runs `work`, and reports a filesystem_error as `bad-file`.
template <typename Work>
auto WithWriteErrors(const std::filesystem::path& out, const Work& work) {
  try {
    return work();
  } catch (const std::filesystem::filesystem_error& error) {
    const std::string& culprit = error.path1().native();
    const bool is_news = !culprit.empty() && culprit != out && !culprit.contains(".phasor-");
    Fail(kBadFile, "cannot write '{}': {}{}", out.native(), error.code().message(),
         is_news ? " ('" + culprit + "')" : "");
  }
}

}  // namespace phasor::client
