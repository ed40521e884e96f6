// Parses the nodes of a file on a second thread, while this one puts them in the graph.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "engine/edit/prepared_node.h"

namespace phasor {

/// Calls `put` on the caller's thread for each node in turn, with what it will read of `graph`
/// prefetched. A small file starts no thread. Throws a Refusal if a node is malformed, possibly
/// before all earlier nodes are put.
void ParseAhead(const Graph& graph, std::span<const std::string_view> node_defs,
                const std::function<void(const PreparedNode&)>& put);

}  // namespace phasor
