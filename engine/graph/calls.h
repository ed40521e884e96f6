// The ops that run functions.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/graph/graph.h"

namespace phasor {

enum class CallForm : std::uint8_t {
  /// Any other op, also one that is named after a function.
  kOther,
  /// PartitionedCall and StatefulPartitionedCall.
  kPlain,
  kIf,
  kCase,
  kWhile,
};

CallForm CallFormOf(std::string_view op);

/// None unless the library defines it.
VertexId FindFunction(const Graph& graph, std::string_view name);

/// What a plain call, or an op that is named after a function, runs. The library may lack it.
std::optional<tf::FunctionRef> CalledBy(const Graph& graph, tf::Definition node);

}  // namespace phasor
