// Which entries of the checkpoint the saver's restore op puts into each variable or table.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/graph/state_writes.h"

namespace phasor {

struct CheckpointKeys {
  /// A variable has one, and a table one for its keys and one for its values.
  std::vector<std::string> keys;
  /// For each key, RestoreV2's `shape_and_slices`: empty, unless only a part is restored.
  std::vector<std::string> slices;
  /// False if the restore op does more to the resource than copy those entries into it.
  bool plain = true;
};

/// Keyed by the resource's node. `writes` are those of the restore op.
std::map<VertexId, CheckpointKeys> FindCheckpointKeys(const Graph& graph,
                                                      std::span<const StateWrite> writes);

/// The same for the restore op of a model. `meta_graph` is an Envelope's `meta_graph_rest`.
std::map<VertexId, CheckpointKeys> FindRestoredKeys(const Graph& graph,
                                                    std::string_view meta_graph);
inline std::map<VertexId, CheckpointKeys> FindRestoredKeys(const Graph& graph) {
  return FindRestoredKeys(graph, graph.envelope().meta_graph_rest);
}

}  // namespace phasor
