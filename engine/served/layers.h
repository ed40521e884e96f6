// Layers: the name scopes of a served graph, each standing for the tensor that leaves it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/served/served_graph.h"

namespace phasor::served {

struct Layer {
  std::string scope;
  std::vector<VertexId> nodes;
  /// The computed tensors that something outside it reads.
  std::vector<Endpoint> outputs;
};

/// The layers whose scope is `typed`, or ends in those parts. Failing that, those that match but
/// for the `_1` that Keras 3 adds to names. A scope that nothing computed leaves is no layer.
std::vector<Layer> MatchLayers(ServedGraph& served, std::string_view typed);

/// Scripts poll `status`, so a larger graph has no layers listed. They can still be named.
inline constexpr std::size_t kMostNodesInLayers = 500'000;

/// The layers among these nodes that compute on the inputs, from the inputs down. A scope that
/// mostly holds such scopes, as a model's does, gives way to them.
std::vector<Layer> ListLayers(ServedGraph& served, std::span<const VertexId> nodes);

/// The Const, variable or table that a tensor only hands on. None if it is computed or fed.
VertexId StoreBehind(const Graph& graph, Endpoint tensor);

/// A dequeue or an iterator's read: where a graph that takes no inputs can be fed.
bool IsFeedPoint(std::string_view op);

}  // namespace phasor::served
