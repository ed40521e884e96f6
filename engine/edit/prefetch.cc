// On a large graph an edit spends most of its time waiting for one cache miss after another. Here
// the misses of many edits overlap, a step of each at a time.
#include "engine/edit/prefetch.h"

#include "engine/graph/names.h"
#include "engine/state.h"

namespace phasor {
namespace {

/// Smaller graphs stay in the processor's caches.
constexpr std::uint32_t kWorthwhileVertices = 1 << 15;
/// More would push each other out again.
constexpr std::size_t kMostNames = 256;

void CollectHashes(const Graph& graph, std::string_view batch, tf::NodeParts& node,
                   std::vector<std::uint32_t>& hashes) {
  const auto add = [&](std::string_view name) {
    if (hashes.size() < kMostNames)
      hashes.push_back(graph.PrefetchSlot(TensorName::Parse(name).node));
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
  std::vector<std::uint32_t> hashes;
  hashes.reserve(kMostNames);
  tf::NodeParts node;
  // A malformed edit is refused when it is applied.
  Attempt([&] {
    for (const std::string_view batch : batches) CollectHashes(graph, batch, node, hashes);
  });
  std::vector<VertexId> ids;
  ids.reserve(hashes.size());
  for (const std::uint32_t hash : hashes) {
    const VertexId id = graph.PrefetchVertex(hash);
    if (!state.order.Covers(id)) continue;
    state.order.Prefetch(id);
    state.readiness.Prefetch(id);
    ids.push_back(id);
  }
  for (const VertexId id : ids) {
    __builtin_prefetch(graph.Name(id).data());
    __builtin_prefetch(graph.Name(id).data() + graph.Name(id).size());
    __builtin_prefetch(graph.Edges(id).data());
    __builtin_prefetch(&graph[graph[id].first_reader]);
    state.order.Prefetch(state.order.Next(id));
  }
}

}  // namespace phasor
