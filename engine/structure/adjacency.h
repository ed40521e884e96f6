// The edges between nodes, seen in one direction through a filter.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "engine/graph/scan.h"
#include "engine/structure/options.h"

namespace phasor {

/// An EdgeChoice, with its names looked up.
struct EdgeFilter {
  using Pair = std::pair<VertexId, VertexId>;

  /// Throws an `unknown-node` Refusal.
  static EdgeFilter From(const Graph& graph, const EdgeChoice& choice);

  bool Passes(const Graph& graph, const Edge& edge) const {
    if (skip_control && edge.kind == EdgeKind::kControl) return false;
    if (skip_back && graph.IsBackEdge(edge)) return false;
    return skipped.empty() || !std::ranges::binary_search(skipped, Pair(edge.source, edge.reader));
  }
  bool operator==(const EdgeFilter&) const = default;

  bool skip_control = false;
  bool skip_back = false;
  /// Sorted.
  std::vector<Pair> skipped;
  std::vector<Pair> extra;
};

/// Valid until the next batch.
class Adjacency {
 public:
  Adjacency(const Graph& graph, Direction direction, EdgeFilter filter);

  /// Visits the far end of each edge, in no particular order.
  template <typename Visit>
  void ForEach(VertexId node, const Visit& visit) const {
    if (direction_ == Direction::kForward) {
      graph_.ForEachConsumer(node, [&](const Edge& edge) {
        if (filter_.Passes(graph_, edge)) visit(edge.reader);
      });
    } else {
      for (const Edge& edge : graph_.Inputs(node)) {
        if (filter_.Passes(graph_, edge)) visit(edge.source);
      }
    }
    for (const auto& [near, far] :
         std::ranges::equal_range(filter_.extra, node, {}, &EdgeFilter::Pair::first)) {
      visit(far);
    }
  }

  /// The nodes that TensorFlow ties to _SOURCE, or going backward to _SINK. Unsorted.
  std::vector<VertexId> Terminals() const;

 private:
  const Graph& graph_;
  Direction direction_;
  /// Its extra edges are turned to point in `direction_`, and sorted.
  EdgeFilter filter_;
};

/// Sorts in ascending order of `key`.
void SortNodes(const Graph& graph, SortKey key, std::span<VertexId> nodes);

std::vector<std::string_view> NameViews(const Graph& graph, std::span<const VertexId> nodes);

}  // namespace phasor
