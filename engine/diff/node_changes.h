// How a node differs from its counterpart, with the old and new values.
#pragma once

#include <string>
#include <vector>

#include "engine/graph/graph.h"

namespace phasor {

struct NodeChange {
  std::string node;
  /// Where it lies or, for a weight or a constant outside any layer, what reads it. May be empty.
  std::string layer;
  /// An attribute's name; or `op`, `input 0`, `analyzer`, or `contents` for a digest.
  std::string attribute;
  /// Empty where there is none.
  std::string before;
  std::string after;
};

/// Adds the differences in op, attributes, digest and analyzer. What no fingerprint counts is left
/// out.
void DescribeChanges(const Graph& old_graph, VertexId old, const Graph& graph, VertexId node,
                     std::vector<NodeChange>& changes);

}  // namespace phasor
