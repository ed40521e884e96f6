#include "engine/structure/adjacency.h"

#include <numeric>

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

void Adjacency::Pack() {
  starts_.reserve(graph_.capacity() + 1);
  packed_.reserve(std::size_t{3} * graph_.capacity());
  starts_.assign(2, 0);
  const bool forward = direction_ == Direction::kForward;
  VertexSet read(graph_);
  for (std::uint32_t slot = 1; slot < graph_.capacity(); ++slot) {
    const VertexId id{slot};
    if (graph_.IsNode(id)) {
      const std::span<const Edge> inputs = graph_.Inputs(id);
      if (!forward || inputs.empty()) terminals_.push_back(id);
      for (const Edge& edge : inputs) {
        if (!forward) read.Add(edge.source);
        if (filter_.Passes(graph_, edge)) packed_.push_back(edge.source);
      }
    }
    starts_.push_back(packed_.size());
  }
  std::erase_if(terminals_, [&](VertexId node) { return read.Has(node); });
  if (forward) TurnPackedEdges();
}

void Adjacency::TurnPackedEdges() {
  const std::vector<std::uint32_t> starts = std::move(starts_);
  const std::vector<VertexId> sources = std::move(packed_);
  starts_.reserve(starts.size() + 1);
  packed_.reserve(sources.size());
  starts_.resize(starts.size() + 1);
  packed_.resize(sources.size());
  // Counted two places up, so that filling moves each node's start into its own place.
  for (const VertexId source : sources) ++starts_[static_cast<std::size_t>(source) + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (std::uint32_t slot = 1; slot + 1 < starts.size(); ++slot) {
    for (std::uint32_t i = starts[slot]; i < starts[slot + 1]; ++i) {
      packed_[starts_[static_cast<std::size_t>(sources[i]) + 1]++] = VertexId{slot};
    }
  }
}

void Adjacency::Sort(SortKey key) {
  for (std::size_t slot = 1; slot < graph_.capacity(); ++slot) {
    const std::size_t count = starts_[slot + 1] - starts_[slot];
    if (count > 1) SortNodes(graph_, key, std::span(packed_).subspan(starts_[slot], count));
  }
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
