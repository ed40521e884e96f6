#include "engine/structure/adjacency.h"

#include <boost/sort/spreadsort/integer_sort.hpp>
#include <boost/sort/spreadsort/string_sort.hpp>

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

/// A radix sort, since names share long prefixes that comparisons would read again and again.
void SortManyByName(const Graph& graph, std::span<VertexId> nodes) {
  struct Named {
    const char* text;
    std::uint32_t size;
    VertexId node;

    std::string_view name() const { return {text, size}; }
  };
  std::vector<Named> named;
  named.reserve(nodes.size());
  for (const VertexId node : nodes) {
    named.push_back({graph.Name(node).data(), graph[node].name_size, node});
  }
  boost::sort::spreadsort::string_sort(
      named.begin(), named.end(),
      [](const Named& item, std::size_t at) { return static_cast<std::uint8_t>(item.text[at]); },
      [](const Named& item) -> std::size_t { return item.size; },
      [](const Named& a, const Named& b) { return a.name() < b.name(); });
  std::ranges::transform(named, nodes.begin(), &Named::node);
}

void SortManyById(const Graph& graph, std::span<VertexId> nodes) {
  using Numbered = std::pair<std::uint64_t, VertexId>;
  std::vector<Numbered> numbered;
  numbered.reserve(nodes.size());
  for (const VertexId node : nodes) numbered.emplace_back(graph[node].serial, node);
  boost::sort::spreadsort::integer_sort(
      numbered.begin(), numbered.end(),
      [](const Numbered& item, unsigned bits) { return item.first >> bits; });
  std::ranges::transform(numbered, nodes.begin(), &Numbered::second);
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
  const bool forward = direction_ == Direction::kForward;
  const auto for_each_edge = [&](const auto& visit) {
    ForEachNode(graph_, [&](VertexId node) {
      for (const Edge& edge : graph_.Inputs(node)) {
        if (!filter_.Passes(graph_, edge)) continue;
        visit(static_cast<std::size_t>(forward ? edge.source : node), forward ? node : edge.source);
      }
    });
  };
  // Counted two places up, so that filling moves each node's start into its own place.
  const std::size_t size = graph_.capacity() + 2;
  starts_.GrowTo(size);
  const std::span<std::uint32_t> starts = starts_.Edit(0, size);
  for_each_edge([&](std::size_t near, VertexId) { ++starts[near + 2]; });
  for (std::size_t i = 1; i < size; ++i) starts[i] += starts[i - 1];
  packed_.GrowTo(starts.back());
  const std::span<VertexId> packed = packed_.Edit(0, starts.back());
  for_each_edge([&](std::size_t near, VertexId far) { packed[starts[near + 1]++] = far; });
}

void Adjacency::Sort(SortKey key) {
  const std::span<VertexId> packed = packed_.Edit(0, packed_.size());
  std::size_t fetched = 0;
  for (std::uint32_t slot = 1; slot < graph_.capacity(); ++slot) {
    const std::size_t ahead = std::min(starts_[slot + 1] + 2 * kLookAhead, packed.size());
    for (; fetched < ahead; ++fetched) {
      __builtin_prefetch(&graph_[packed[fetched]]);
      if (key == SortKey::kName && fetched >= kLookAhead) {
        __builtin_prefetch(graph_.Name(packed[fetched - kLookAhead]).data());
      }
    }
    const std::size_t count = starts_[slot + 1] - starts_[slot];
    if (count > 1) SortNodes(graph_, key, packed.subspan(starts_[slot], count));
  }
}

std::vector<VertexId> Terminals(const Graph& graph, Direction direction) {
  const bool forward = direction == Direction::kForward;
  VertexSet read(graph);
  std::vector<VertexId> terminals;
  ForEachNode(graph, [&](VertexId node) {
    if (!forward) {
      for (const Edge& edge : graph.Inputs(node)) read.Add(edge.source);
    }
    if (!forward || graph.Inputs(node).empty()) terminals.push_back(node);
  });
  std::erase_if(terminals, [&](VertexId node) { return read.Has(node); });
  return terminals;
}

void SortNodes(const Graph& graph, SortKey key, std::span<VertexId> nodes) {
  constexpr std::size_t kMany = 64;
  const auto sort = [&](const auto& by, const auto& sort_many) {
    if (std::ranges::is_sorted(nodes, {}, by)) return;
    nodes.size() < kMany ? void(std::ranges::sort(nodes, {}, by)) : sort_many(graph, nodes);
  };
  if (key == SortKey::kId) {
    sort([&](VertexId node) { return graph[node].serial; }, SortManyById);
  } else {
    sort([&](VertexId node) { return graph.Name(node); }, SortManyByName);
  }
}

std::vector<std::string_view> NameViews(const Graph& graph, std::span<const VertexId> nodes) {
  std::vector<std::string_view> names;
  names.reserve(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (i + 2 * kLookAhead < nodes.size()) __builtin_prefetch(&graph[nodes[i + 2 * kLookAhead]]);
    names.push_back(graph.Name(nodes[i]));
  }
  return names;
}

}  // namespace phasor
