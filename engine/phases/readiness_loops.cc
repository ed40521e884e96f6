// Readiness inside a while loop. Every member reaches every other, so all find the same: whatever
// any of them brings in from outside. An edit that neither adds to that nor takes its last source
// away costs nothing like the loop's size.
#include "engine/phases/readiness.h"

namespace phasor {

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
  BothFindings found;
  for (const VertexId id : members) {
    if (found.Join(Gather(id, loop))) witnesses.push_back(id);
  }
  for (const VertexId id : members) Set(id, found);
}

bool Readiness::LeavesLoopValue(VertexId member) {
  const VertexId loop = order_.LoopOf(member);
  const auto known = witnesses_.find(loop);
  if (known == witnesses_.end() || !order_.HasOnlyNodes(loop) || graph_[member].Has(kInitializes)) {
    return false;
  }
  BothFindings found = Gather(member, loop);
  for (const VertexId id : known->second) {
    if (graph_.Exists(id) && order_.LoopOf(id) == loop) found.Join(Gather(id, loop));
  }
  return found == Peek(loop);
}

}  // namespace phasor
