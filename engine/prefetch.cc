#include "engine/prefetch.h"

#include <boost/container/static_vector.hpp>

#include "engine/state.h"

namespace phasor {
namespace {

/// Smaller graphs stay in the processor's caches.
constexpr std::uint32_t kWorthwhileVertices = 1 << 15;
/// More would push each other out again.
constexpr std::size_t kMostNames = 256;

template <typename T>
using Names = boost::container::static_vector<T, kMostNames>;

void CollectHashes(const Graph& graph, std::string_view batch, tf::NodeParts& node,
                   Names<std::uint32_t>& hashes) {
  const auto add = [&](std::string_view name) {
    if (hashes.size() < kMostNames) graph.PrefetchSlot(hashes.emplace_back(NodeMention(name).hash));
  };
  protozero::pbf_reader edit(batch.data(), batch.size());
  for (std::uint32_t count = 0; count < kLookAhead && edit.next(); ++count) {
    const auto tag = static_cast<EditTag>(edit.tag());
    if (tag == EditTag::kPut) {
      tf::SplitNode(DecodeBytes(edit), node);
      add(node.name);
      std::ranges::for_each(node.inputs, add);
    } else if (tag == EditTag::kRemove) {
      add(DecodeBytes(edit));
    } else if (tag == EditTag::kConnect || tag == EditTag::kDisconnect) {
      const Wire wire = DecodeWire(edit);
      add(wire.from);
      add(wire.to);
    } else {
      edit.skip();
    }
  }
}

}  // namespace

void Prefetch(const EngineState& state, std::span<const std::string_view> batches) {
  const Graph& graph = state.graph;
  if (graph.capacity() < kWorthwhileVertices) return;
  Names<std::uint32_t> hashes;
  tf::NodeParts node;
  // A malformed edit is refused when it is applied.
  std::ignore = Attempt([&] {
    for (const std::string_view batch : batches) CollectHashes(graph, batch, node, hashes);
  });
  Names<VertexId> ids;
  for (const std::uint32_t hash : hashes) {
    const VertexId id = graph.Guess(hash);
    if (!state.order.Covers(id)) continue;
    state.readiness.Prefetch(id);
    ids.push_back(id);
  }
  PrefetchEdited(graph, state.order, {ids.data(), ids.size()});
}

void PrefetchEdited(const Graph& graph, const Order& order, std::span<const VertexId> ids) {
  for (const VertexId id : ids) {
    graph.PrefetchVertex(id);
    order.Prefetch(id);
  }
  for (const VertexId id : ids) {
    graph.PrefetchParts(id);
    order.Prefetch(order.Next(id));
  }
}

void PrefetchEntries(const Graph& graph, std::span<const Entry> entries) {
  constexpr std::size_t kGap = 4;
  if (entries.size() <= 3 * kGap || graph.capacity() < kWorthwhileVertices) return;
  const auto first_mention = [](const Entry& entry) {
    return NodeMention(entry.tensors.empty() ? entry.name : entry.tensors.front());
  };
  const Entry& far = entries[3 * kGap];
  graph.PrefetchSlot(Graph::HashOf(far.kind, far.name));
  graph.PrefetchSlot(first_mention(far).hash);

  const Entry& near = entries[2 * kGap];
  const VertexId node = graph.Guess(first_mention(near).hash);
  graph.PrefetchVertex(node);
  if (near.kind == VertexKind::kInput) {
    graph.PrefetchSlot(Graph::HashOf(VertexKind::kFeed, Endpoint{node, 0}));
  }
  graph.PrefetchParts(graph.Guess(first_mention(entries[kGap]).hash));
}

Prefaulter::Prefaulter(const Graph& graph) : graph_(graph), seen_vertices_(graph.capacity()) {}

void Prefaulter::Look() {
  // Each round stays this far ahead, which is also the most that a column is left with unused.
  static constexpr std::size_t kAheadBytes = 2 << 20;
  constexpr std::uint32_t kVerticesPerRound = 4096;
  if (graph_.capacity() < std::max(kWorthwhileVertices, seen_vertices_ + kVerticesPerRound)) return;
  const bool started = faulting_.Offer([spare = graph_.Spare()] {
    for (const auto bytes : spare) Prefault(bytes.first(std::min(bytes.size(), kAheadBytes)));
  });
  if (started) seen_vertices_ = graph_.capacity();
}

}  // namespace phasor
