#include "engine/structure/adjacency.h"

#include <boost/sort/spreadsort/integer_sort.hpp>
#include <boost/sort/spreadsort/string_sort.hpp>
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
  ReserveHuge(starts_, graph_.capacity() + 1);
  ReserveHuge(packed_, std::size_t{3} * graph_.capacity());
  starts_.assign(2, 0);
  slots_follow_ids_ = true;
  std::uint64_t last_serial = 0;
  const bool forward = direction_ == Direction::kForward;
  VertexSet read(graph_);
  ForEachSlot(graph_, [&](VertexId id) {
    if (graph_.IsNode(id)) {
      slots_follow_ids_ &= std::exchange(last_serial, graph_[id].serial) < graph_[id].serial;
      const std::span<const Edge> inputs = graph_.Inputs(id);
      if (!forward || inputs.empty()) terminals_.push_back(id);
      for (const Edge& edge : inputs) {
        if (!forward) read.Add(edge.source);
        if (filter_.Passes(graph_, edge)) packed_.push_back(edge.source);
      }
    }
    starts_.push_back(packed_.size());
  });
  std::erase_if(terminals_, [&](VertexId node) { return read.Has(node); });
  if (forward) TurnPackedEdges();
}

void Adjacency::TurnPackedEdges() {
  const std::vector<std::uint32_t> starts = std::move(starts_);
  const std::vector<VertexId> sources = std::move(packed_);
  ReserveHuge(starts_, starts.size() + 1);
  ReserveHuge(packed_, sources.size());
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
  const bool by_slot = key == SortKey::kId && slots_follow_ids_;
  if (by_slot && direction_ == Direction::kForward) return;
  // A list of one needs no sorting, and so no look at its vertex.
  const auto list = [&](std::size_t slot) {
    const std::size_t count = slot < graph_.capacity() ? starts_[slot + 1] - starts_[slot] : 0;
    return count > 1 ? std::span(packed_).subspan(starts_[slot], count) : std::span<VertexId>();
  };
  for (std::size_t slot = 1; slot < graph_.capacity(); ++slot) {
    if (by_slot) {
      std::ranges::sort(list(slot));
      continue;
    }
    for (const VertexId id : list(slot + 2 * kScanAhead)) PrefetchLine(&graph_[id]);
    if (key == SortKey::kName) {
      for (const VertexId id : list(slot + kScanAhead)) PrefetchLine(graph_.Name(id).data());
    }
    if (!list(slot).empty()) SortNodes(graph_, key, list(slot));
  }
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
  ReserveHuge(names, nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (i + 2 * kScanAhead < nodes.size()) PrefetchLine(&graph[nodes[i + 2 * kScanAhead]]);
    names.push_back(graph.Name(nodes[i]));
  }
  return names;
}

}  // namespace phasor
