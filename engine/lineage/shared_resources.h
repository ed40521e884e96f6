// Resources that several nodes open by name, with no edge between those nodes.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/state_writes.h"

namespace phasor {

/// The name by which other nodes can open the same resource. Empty if they cannot.
std::string_view ResourceName(const Graph& graph, VertexId node);

/// By the resource's name: its top-level handles, and the nodes whose functions open it.
using ResourceOpeners = std::map<std::string, std::vector<VertexId>, std::less<>>;

/// Lists the written resources that more than one node opens. Costs the size of the graph.
ResourceOpeners FindSharedResources(const Graph& graph, std::span<const StateWrite> writes);

}  // namespace phasor
