// Makes a graph equal to a file, by applying only the difference.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "engine/tensorflow/model_file.h"
#include "engine/tensorflow/weight_table.h"

namespace phasor {

struct LoadOptions {
  /// Replaces the signature in force. Without it, one that was given stays, and otherwise one is
  /// derived from the file; see load_signature.h.
  std::optional<Signature> signature;
  tf::ModelChoice choice;
  /// Drop an input that names a missing node, instead of refusing the file.
  bool skip_invalid_edges = false;
  /// The checkpoint's tensors and the assets beside a model, one by one.
  tf::WeightTable weights;
  /// Digests of the files there that `weights` does not cover; empty for none. They count for
  /// every variable, and for every asset.
  std::string variables_digest;
  std::string assets_digest;
  /// For RefineDigests(): what those two would be without `weights`, if that is known.
  std::string whole_variables_digest;
  std::string whole_assets_digest;
  /// Without `signature`: forgets one that was given or declared.
  bool derive_signature = false;
  /// For LoadInto(): called once all vertices and edges exist, so that they can be stored while the
  /// rest is computed. The load may still be refused.
  std::function<void(const Graph&)> on_graph_whole;
};

struct LoadReport {
  std::uint32_t nodes = 0;
  /// As a diff of the graph before and after counts them.
  std::uint32_t added = 0;
  std::uint32_t changed = 0;
  std::uint32_t removed = 0;
  std::uint32_t renamed = 0;
  std::uint32_t skipped_edges = 0;
  /// How many replacements are not replaced.
  std::uint32_t pending = 0;
  /// The tensors that were replaced before this load and are not now, in signature order.
  std::vector<std::string> stale;
  /// What was applied, for the log. Empty if there was no difference, and after LoadNew().
  std::string batch;
};

/// Raises the revision by at most one. After a refusal the engine is as before.
LoadReport Load(Engine& engine, std::string_view file, const LoadOptions& options);

struct LoadedGraph {
  Engine engine;
  LoadReport report;
};

/// Loads a new graph at revision 1. It builds no batch, which would be a second copy of the file,
/// so the caller must store a snapshot.
LoadedGraph LoadNew(std::string_view file, const LoadOptions& options);
/// As LoadNew(), into the caller's empty engine, which must be discarded after a refusal.
LoadReport LoadInto(Engine& empty, std::string_view file, const LoadOptions& options);

}  // namespace phasor
