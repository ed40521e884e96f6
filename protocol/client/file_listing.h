// The files that belong to a model, and how to tell that they have not changed.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "protocol/client/failure.h"

namespace phasor::client {

struct FileListing {
  /// It begins each file's path, and is no part of the file's name.
  std::filesystem::path root;
  /// Sorted.
  std::vector<std::filesystem::path> files;
  /// A line for each further way to a folder, whose files are listed only under the first.
  std::string aliases;

  std::string NameOf(const std::filesystem::path& file) const {
    return file.native().substr(root.native().size());
  }
};

// An empty path gives an empty listing. These two throw filesystem_error.

/// Follows links, also round a loop. What a file manager leaves behind is no part of a model.
FileListing ListFolder(const std::filesystem::path& root);
/// The files `PREFIX.index` and `PREFIX.data-...`, or in the older format `PREFIX` or its shards.
FileListing ListCheckpoint(const std::filesystem::path& prefix);

/// Tells one state of some files from another, without reading them.
struct Stamp {
  std::string hash;
  /// Whether any later change is sure to give another hash. False for a pipe, and for a file
  /// written so recently that the next write could get the same timestamp.
  bool reliable = true;
};

Stamp StampOf(const std::vector<FileListing>& listings);

/// Runs `work`, and gives a file system error the kind that users know.
template <typename Work>
auto WithFileErrors(const Work& work) {
  try {
    return work();
  } catch (const std::filesystem::filesystem_error& error) {
    Fail(kBadFile, "cannot read '{}': {}", error.path1().native(), error.code().message());
  }
}

}  // namespace phasor::client
