// Which variables, tables and other resources are written when some ops are run.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"

namespace phasor {

/// The tensor that a MetaGraphDef means by `n` or `n:k`. Its vertex is kNone if the graph has no
/// such node.
Endpoint FindMentioned(const Graph& graph, std::string_view name);

/// These nodes and all that they need, each once. Names of missing nodes are passed over.
std::vector<VertexId> NodesRunBy(const Graph& graph, std::span<const std::string_view> ops);

/// True for the built-in ops that take a handle, and leave what is behind it as it was.
bool OnlyReadsHandle(std::string_view op);
/// True for the ops that only fail or print.
bool IsCheck(std::string_view op);

struct StateWrite {
  /// The node whose output is the resource's handle, or a ref.
  VertexId holder;
  VertexId writer;
  /// The writer's input that the handle arrives at.
  std::uint32_t slot;
};

/// An op that is handed a resource counts as writing it, unless it is known only to read.
std::vector<StateWrite> WritesAmong(const Graph& graph, std::span<const VertexId> nodes);

}  // namespace phasor
