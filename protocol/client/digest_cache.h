// Keeps digests from one command to the next, so that an unchanged file is not read again.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "protocol/client/file_listing.h"

namespace phasor::client {

/// One file for each model, under the home's `digests/`. It only saves time, so a file that is
/// damaged, or cannot be read or written, counts as empty.
class DigestCache {
 public:
  /// `home` is as in ClientOptions. `model` is the file that holds the graph.
  DigestCache(const std::filesystem::path& home, const std::filesystem::path& model);

  /// What `compute` gave for these files, unless they may have changed since.
  std::string Get(const FileListing& files, const std::function<std::string()>& compute);

  /// Keeps just what Get() was asked for, and forgets the oldest models if there are too many.
  void Save() const;

 private:
  /// By stamp.
  using Values = std::map<std::string, std::string>;

  /// Empty if there is nowhere to keep it.
  std::filesystem::path file_;
  Values stored_;
  Values used_;
  bool changed_ = false;
};

}  // namespace phasor::client
