// What differs between the served graphs of two entry points, in the names that people use.
#pragma once

#include "engine/diff/diff.h"
#include "engine/served/served_graph.h"

namespace phasor {

/// The graphs are those that ValueGraphs builds. Their wiring is left out, or blamed on the node
/// that it belongs to. There are no `other_changes`.
GraphDiff DiffServed(served::ServedGraph& before, served::ServedGraph& after);

/// Sets the layer of each change. `graph` is the second of the two.
void NameLayers(served::ServedGraph& served, std::span<NodeChange> changes);

}  // namespace phasor
