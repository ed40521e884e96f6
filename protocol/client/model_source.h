// What a PATH stands for: the file that holds the graph, and what belongs with it.
#pragma once

#include <filesystem>
#include <string>

#include "protocol/client/options.h"

namespace phasor::client {

/// Empty paths stand for parts that are absent.
struct ModelSource {
  /// "-" for standard input.
  std::filesystem::path graph;
  std::filesystem::path signature;
  /// Folders beside a SavedModel.
  std::filesystem::path variables;
  std::filesystem::path assets;
  /// What the names of the checkpoint's files begin with, beside a MetaGraphDef.
  std::filesystem::path checkpoint;

  /// False if a part is a pipe.
  bool CanBeReadAgain() const;
};

/// Takes a file, a pipe, "-", a SavedModel folder or a bundle folder. Throws `bad-file`.
/// The signature is the one that the options name, if they do.
ModelSource ResolvePath(const std::string& path, const LoadOptions& options = {});

// The XXH3-128 of the files' names and contents, in hex. Empty if there are none.
std::string DigestVariables(const ModelSource& source, const Progress& progress);
std::string DigestAssets(const ModelSource& source, const Progress& progress);

/// Tells one state of a source's files from another, without reading them.
struct Stamp {
  std::string hash;
  /// Whether any later change is sure to give another hash. False for a pipe, and for a file
  /// written so recently that the next write could get the same timestamp.
  bool reliable = true;
};

Stamp StampOf(const ModelSource& source);

}  // namespace phasor::client
