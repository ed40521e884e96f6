#include "engine/prefetch.h"

#include <cstdint>
#include <vector>

#include "engine/edit/encoding.h"
#include "engine/edit/prepared_node.h"
#include "engine/state.h"

namespace phasor {
namespace {

/// Prefetching more names than this would push the first out of the cache again.
constexpr std::size_t kMostNames = 256;

void CollectHashes(std::string_view batch, tf::NodeParts& node,
                   std::vector<std::uint32_t>& hashes) {
  const auto add = [&](std::string_view name) {
    if (hashes.size() < kMostNames) hashes.push_back(NodeMention(name).hash);
  };
  protozero::pbf_reader edit(batch.data(), batch.size());
  for (std::size_t count = 0; count < kLookAhead && edit.next(); ++count) {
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
    } else if (tag == EditTag::kRetract) {
      const Entry entry = DecodeEntry(edit);
      if (hashes.size() < kMostNames) hashes.push_back(Graph::HashOf(entry.kind, entry.name));
    } else {
      edit.skip();
    }
  }
}

}  // namespace

void Prefetch(const EngineState& state, std::span<const std::string_view> batches) {
  std::vector<std::uint32_t> hashes;
  hashes.reserve(kMostNames);
  tf::NodeParts node;
  const Result<void> parsed = Attempt([&] {
    for (const std::string_view batch : batches) CollectHashes(batch, node, hashes);
  });
  // A malformed edit is refused when it is applied.
  if (!parsed) return;
  std::vector<VertexId> ids = state.graph.Prefetch(hashes);
  std::erase_if(ids, [&](VertexId id) { return !state.order.Covers(id); });
  for (const VertexId id : ids) {
    state.order.Prefetch(id);
    state.readiness.Prefetch(id);
  }
  // A new reader goes between its parent and the next vertex in the order.
  for (const VertexId id : ids) state.order.Prefetch(state.order.Next(id));
}

}  // namespace phasor
