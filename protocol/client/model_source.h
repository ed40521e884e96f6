// What a PATH stands for: the file that holds the graph, and what belongs with it.
#pragma once

#include <filesystem>
#include <string>

#include "protocol/client/file_listing.h"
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
  /// What a Checkpoint opens, for either kind of model. Empty if there is none.
  std::filesystem::path CheckpointPrefix() const;
};

/// Takes a file, a pipe, "-", a SavedModel folder or a bundle folder. Throws `bad-file`.
/// The signature is the one that the options name, if they do.
ModelSource ResolvePath(const std::string& path, const LoadOptions& options = {});

Stamp StampOf(const ModelSource& source);

}  // namespace phasor::client
