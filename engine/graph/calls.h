// The ops that run functions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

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

/// These vertices, and the functions that they name at any depth, undefined ones too.
std::vector<VertexId> WithCallees(const Graph& graph, std::span<const VertexId> callers);

/// These functions, and the functions and nodes that name one of them at any depth.
std::vector<VertexId> WithCallers(const Graph& graph, std::span<const VertexId> functions);

}  // namespace phasor
