#include "engine/load/node_conveyor.h"

namespace phasor {

NodeConveyor::NodeConveyor(const Graph& graph, std::span<const std::string_view> node_defs)
    : graph_(graph), node_defs_(node_defs) {
  for (std::size_t block = 0; block < kBlocks; ++block) Prepare(block);
  while (fetched_ < 5 * kGap) FetchAhead();
}

const PreparedNode& NodeConveyor::Next() {
  if (next_ > 0 && next_ % kBlockNodes == 0) Prepare(next_ / kBlockNodes - 1 + kBlocks);
  FetchAhead();
  return At(next_++);
}

void NodeConveyor::Prepare(std::size_t block) {
  const std::size_t first = block * kBlockNodes;
  if (first >= node_defs_.size()) return;
  auto& [nodes, prepared] = blocks_[block % kBlocks];
  const auto node_defs =
      node_defs_.subspan(first, std::min(kBlockNodes, node_defs_.size() - first));
  const auto work = [&nodes = nodes, node_defs] { nodes.Read(node_defs); };
  prepared = block == 0 ? std::async(std::launch::deferred, work) : std::async(work);
}

void NodeConveyor::FetchAhead() {
  // Before the first node the subtraction wraps round, which also gives none.
  const auto behind = [&](std::size_t gaps) {
    const std::size_t index = fetched_ - gaps * kGap;
    return index < node_defs_.size() ? &At(index) : nullptr;
  };
  if (fetched_ < node_defs_.size() && fetched_ % kBlockNodes == 0) {
    blocks_[fetched_ / kBlockNodes % kBlocks].prepared.get();
  }
  if (const PreparedNode* node = behind(0)) PrefetchLine(node + kGap);
  if (const PreparedNode* node = behind(1)) {
    PrefetchStart(node->mentions);
    PrefetchStart(std::span(node_defs_[fetched_ - kGap]));
  }
  if (const PreparedNode* node = behind(2)) {
    for (const NodeMention& mention : node->mentions) {
      if (mention.earlier == nullptr) graph_.PrefetchSlot(mention.hash);
    }
    if (node->twin == nullptr) graph_.definitions().Prefetch(node->definition_hash);
  }
  if (const PreparedNode* node = behind(3)) {
    std::vector<VertexId>& found = found_[fetched_ % found_.size()];
    found.clear();
    for (const NodeMention& mention : node->mentions) {
      if (mention.earlier != nullptr) continue;
      const VertexId id = graph_.Guess(mention.hash);
      if (id != VertexId::kNone) graph_.PrefetchVertex(found.emplace_back(id));
    }
  }
  if (behind(4) != nullptr) {
    for (const VertexId id : found_[(fetched_ - kGap) % found_.size()]) graph_.PrefetchParts(id);
  }
  ++fetched_;
}

}  // namespace phasor
