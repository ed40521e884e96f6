#include "engine/structure/adjacency.h"

#include "engine/graph/names.h"
#include "engine/structure/depth_first.h"

namespace phasor {
namespace {

std::vector<EdgeFilter::Pair> FindPairs(const Graph& graph, std::span<const NamedEdge> edges,
                                        bool drop_invalid) {
  const auto find = [&](std::string_view name) {
    return drop_invalid ? graph.Find(VertexKind::kNode, TensorName::Parse(name).node)
                        : FindNode(graph, name);
  };
  std::vector<EdgeFilter::Pair> pairs;
  for (const NamedEdge& edge : edges) {
    const EdgeFilter::Pair pair{find(edge.from), find(edge.to)};
    if (pair.first != VertexId::kNone && pair.second != VertexId::kNone) pairs.push_back(pair);
  }
  std::ranges::sort(pairs);
  return pairs;
}

}  // namespace

EdgeFilter EdgeFilter::From(const Graph& graph, const EdgeChoice& choice) {
  return {choice.skip_control, choice.skip_back,
          FindPairs(graph, choice.skipped, choice.drop_invalid),
          FindPairs(graph, choice.extra, choice.drop_invalid)};
}

Adjacency::Adjacency(const Graph& graph, Direction direction, EdgeFilter filter)
    : graph_(graph), direction_(direction), filter_(std::move(filter)) {
  if (direction == Direction::kForward) return;
  for (auto& [from, to] : filter_.extra) std::swap(from, to);
  std::ranges::sort(filter_.extra);
}

std::vector<VertexId> Adjacency::Terminals() const {
  std::vector<VertexId> terminals;
  ForEachNode(graph_, [&](VertexId node) {
    bool has_edge = direction_ == Direction::kForward && !graph_.Inputs(node).empty();
    if (direction_ == Direction::kBackward) {
      graph_.ForEachConsumer(node, [&](const Edge&) { has_edge = true; });
    }
    if (!has_edge) terminals.push_back(node);
  });
  return terminals;
}

void SortNodes(const Graph& graph, SortKey key, std::span<VertexId> nodes) {
  if (key == SortKey::kId) {
    std::ranges::sort(nodes, {}, [&](VertexId node) { return graph[node].serial; });
  } else {
    std::ranges::sort(nodes, {}, [&](VertexId node) { return graph.Name(node); });
  }
}

std::vector<std::string_view> NameViews(const Graph& graph, std::span<const VertexId> nodes) {
  std::vector<std::string_view> names;
  names.reserve(nodes.size());
  ForEachOf(graph, nodes, [&](VertexId node) { names.push_back(graph.Name(node)); });
  return names;
}

}  // namespace phasor
