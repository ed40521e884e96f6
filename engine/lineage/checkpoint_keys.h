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
  /// False if the restore op does more to the resource than copy those entries into it.
  bool plain = true;
};

/// Keyed by the resource's node. `writes` are those of the restore op.
std::map<VertexId, CheckpointKeys> FindCheckpointKeys(const Graph& graph,
                                                      std::span<const StateWrite> writes);

}  // namespace phasor
