// Keeps an edit from costing the size of a while loop, or the number of a node's inputs.
//
// Every member of a loop reaches every other, so all find the same: whatever any of them brings in
// from outside. Likewise a node finds whatever any of its edges brings in. A few members or edges,
// the witnesses, are enough to bring it all in. While they still do, a change that adds nothing
// leaves the value as it is.
#include <algorithm>
#include <ranges>

#include "engine/phases/readiness.h"

namespace phasor {
namespace {

/// A node with no more edges than this is simply computed again.
constexpr std::size_t kMostWitnessSlots = 8;

}  // namespace

void Readiness::ComputeLoop(std::span<const VertexId> members) {
  const VertexId loop = order_.LoopOf(members.front());
  if (!order_.HasOnlyNodes(loop)) return Memo::ComputeLoop(members);
  // A walk skips some edges of a listed initializer, so the members may differ.
  if (std::ranges::any_of(members, [&](VertexId id) { return graph_[id].Has(kInitializes); })) {
    witnesses_.clear();
    return Memo::ComputeLoop(members);
  }
  auto& witnesses = witnesses_[loop];
  witnesses.clear();
  AllFindings found;
  for (const VertexId id : members) {
    if (found.Join(Gather(id, loop))) witnesses.push_back(id);
  }
  for (const VertexId id : members) Set(id, found);
}

bool Readiness::IsLoopValueUnchanged(VertexId member) {
  const VertexId loop = order_.LoopOf(member);
  const auto known = witnesses_.find(loop);
  if (known == witnesses_.end() || !order_.HasOnlyNodes(loop) || graph_[member].Has(kInitializes)) {
    return false;
  }
  AllFindings found = Gather(member, loop);
  for (const VertexId id : known->second) {
    if (graph_.Exists(id) && order_.LoopOf(id) == loop) found.Join(Gather(id, loop));
  }
  return found == Peek(loop);
}

bool Readiness::IsReaderValueUnchanged(const Edge& edge) {
  const VertexId node = edge.reader;
  const std::span<const Edge> edges = graph_.Edges(node);
  if (edges.size() <= kMostWitnessSlots || !graph_.IsNode(node) ||
      order_.LoopOf(node) != VertexId::kNone) {
    return false;
  }
  std::vector<std::uint32_t>& slots = witness_slots_[node];
  AllFindings found = OwnFindings(node);
  found.Join(Through(edge));
  for (const std::uint32_t slot : slots) {
    if (slot < edges.size()) found.Join(Through(edges[slot]));
  }
  if (found == Peek(node)) return true;
  slots = ChooseWitnessSlots(node);
  return false;
}

// Workers go phase by phase, and mostly in order, so the last edge of the latest phase is the one
// that stays blocked longest.
std::vector<std::uint32_t> Readiness::ChooseWitnessSlots(VertexId node) const {
  const std::span<const Edge> edges = graph_.Edges(node);
  const auto last_to_first = std::views::iota(0U, graph_[node].edge_count) | std::views::reverse;
  const std::uint32_t latest = std::ranges::max(last_to_first, {}, [&](std::uint32_t slot) {
    return std::uint32_t{Through(edges[slot]).target.passes};
  });
  std::vector<std::uint32_t> slots = {latest};
  AllFindings found = Through(edges[latest]);
  for (const std::uint32_t slot : last_to_first) {
    if (slots.size() < kMostWitnessSlots && found.Join(Through(edges[slot]))) slots.push_back(slot);
  }
  return slots;
}

}  // namespace phasor
