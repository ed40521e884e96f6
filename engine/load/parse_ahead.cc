#include "engine/load/parse_ahead.h"

#include <algorithm>
#include <array>
#include <future>
#include <vector>

#include "engine/base/threshold.h"

namespace phasor {
namespace {

/// Takes up to `count` items off the front.
template <typename T>
std::span<T> TakeFront(std::span<T>& items, std::size_t count) {
  const std::span<T> taken = items.first(std::min(count, items.size()));
  items = items.subspan(taken.size());
  return taken;
}

void PutWithPrefetch(const Graph& graph, std::span<const PreparedNode> nodes,
                     const std::function<void(const PreparedNode&)>& put) {
  constexpr std::size_t kGroupNodes = 32;
  std::vector<std::uint32_t> hashes;
  while (!nodes.empty()) {
    const std::span<const PreparedNode> group = TakeFront(nodes, kGroupNodes);
    hashes.clear();
    for (const PreparedNode& node : group) {
      PrefetchStart(std::span(node.node_def));
      graph.definitions().Prefetch(node.definition_hash);
      for (const NodeMention& mention : node.mentions) hashes.push_back(mention.hash);
    }
    graph.Prefetch(hashes);
    for (const PreparedNode& node : group) put(node);
  }
}

}  // namespace

void ParseAhead(const Graph& graph, std::span<const std::string_view> node_defs,
                const std::function<void(const PreparedNode&)>& put) {
  const std::size_t block_size = Threshold(4096, 4);
  // Aligned, so that the two threads share no cache line.
  struct alignas(64) Block : PreparedNodes {};
  std::array<Block, 2> blocks;
  Block* current = &blocks.front();
  Block* next = &blocks.back();
  current->Read(TakeFront(node_defs, block_size));
  while (!node_defs.empty()) {
    // Named, since std::async needs it again when it cannot start a thread.
    const auto parse = [next, some = TakeFront(node_defs, block_size)] { next->Read(some); };
    std::future<void> parsed = std::async(parse);
    PutWithPrefetch(graph, current->nodes(), put);
    parsed.get();
    std::swap(current, next);
  }
  PutWithPrefetch(graph, current->nodes(), put);
}

}  // namespace phasor
