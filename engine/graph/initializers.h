// The two forms that a listed table initializer may take.
#pragma once

#include <cstdint>

#include "engine/graph/graph.h"

namespace phasor {

/// How many of a StatefulPartitionedCall's arguments are resources; 0 for any other op.
std::size_t CountResourceArguments(tf::Definition node);

/// The slot of the table's handle: a call's first resource argument, else 0.
std::uint32_t HandleSlot(tf::Definition node);

enum class InitializerForm : std::uint8_t {
  kBad,
  /// An op that fills the table behind its handle.
  kOp,
  /// A tensor of a call, as a loaded SavedModel has. Each of the call's inputs counts as a table.
  kCallResult,
};

InitializerForm FormOf(const Graph& graph, VertexId initializer);

}  // namespace phasor
