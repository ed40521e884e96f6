// Keeps track of loops as their members are edited.
//
// In general an edited loop is taken apart and sorted again, which costs its size. The usual edits
// inside a while loop avoid that: a short search shows that the loop is still whole.
#include <boost/container/static_vector.hpp>

#include "engine/base/sorted.h"
#include "engine/order/loops.h"
#include "engine/order/order.h"

namespace phasor {
namespace {

/// What a search may look at before it gives up.
constexpr std::size_t kShortSearch = 96;

/// Whether a short search from `start`, up or down, finds a vertex for which `wanted` holds.
template <typename Wanted>
bool IsNear(const Graph& graph, VertexId start, bool upward, const Wanted& wanted) {
  boost::container::static_vector<VertexId, kShortSearch> queue = {start};
  bool found = false;
  const auto follow = [&](const Edge& edge) {
    if (!edge.IsDependency()) return;
    queue.push_back(upward ? edge.parent : edge.reader);
    found |= wanted(queue.back());
  };
  for (std::size_t next = 0; !found && next < queue.size(); ++next) {
    const VertexId id = queue[next];
    if (queue.size() + (upward ? graph[id].edge_count : graph[id].reader_count) > kShortSearch) {
      continue;
    }
    upward ? void(std::ranges::for_each(graph.Edges(id), follow)) : graph.ForEachChild(id, follow);
  }
  return found;
}

}  // namespace

std::vector<VertexId> Order::PossiblyBrokenLoops() const {
  const Changes& changes = graph_.changes();
  std::vector<VertexId> possibly_broken;
  for (const VertexId id : changes.touched) {
    const VertexId loop = LoopOf(id);
    if (loop == VertexId::kNone) continue;
    const bool lost_end = !graph_.Exists(id) && (id == loop || id == LastMember(loop));
    if (!loops_[loop].only_nodes || lost_end) possibly_broken.push_back(loop);
  }
  for (const VertexId id : changes.reclassed) {
    if (LoopOf(id) != VertexId::kNone) possibly_broken.push_back(LoopOf(id));
  }

  // A loop is still strongly connected if another path joins the ends of each edge, or run of
  // erased vertices, that it has lost.
  const auto require_path = [&](VertexId from, VertexId to) {
    if (LoopOf(from) == LoopOf(to) &&
        !IsNear(graph_, to, true, [from](VertexId id) { return id == from; })) {
      possibly_broken.push_back(LoopOf(to));
    }
  };
  std::vector<VertexId> before_gaps;
  std::vector<VertexId> after_gaps;
  for (const auto& [parent, reader] : changes.unlinked) {
    if (LoopOf(parent) == VertexId::kNone || LoopOf(parent) != LoopOf(reader)) continue;
    if (graph_.Exists(parent) && graph_.Exists(reader)) {
      require_path(parent, reader);
    } else if (graph_.Exists(parent) || graph_.Exists(reader)) {
      graph_.Exists(parent) ? before_gaps.push_back(parent) : after_gaps.push_back(reader);
    }
  }
  for (const VertexId to : after_gaps) {
    if (before_gaps.size() > kShortSearch) {
      possibly_broken.push_back(LoopOf(to));
      continue;
    }
    for (const VertexId from : before_gaps) require_path(from, to);
  }
  SortUnique(possibly_broken);
  return possibly_broken;
}

void Order::SplitLoop(VertexId loop) {
  std::vector<VertexId> members = Members(loop);
  const VertexId next = Next(members.back());
  for (const VertexId member : members) {
    loops_.Edit(member) = {};
    graph_.Touch(member);
    if (!graph_.Exists(member)) sequence_.Remove(member);
  }
  std::erase_if(members, [&](VertexId member) { return !graph_.Exists(member); });
  const Numbering numbering(members);
  numbering.Induce(graph_, [](const Edge&) { return true; })
      .ForEachComponent([&](std::span<const std::uint32_t> numbers, bool cyclic) {
        const std::vector<VertexId> component = numbering.Vertices(numbers);
        MoveBefore(next, component);
        if (!cyclic) return;
        SetLoop(component);
        changed_loops_.push_back(component.front());
      });
}

bool Order::TryJoinLoop(VertexId id, VertexId last_parent) {
  const VertexId loop = LoopOf(last_parent);
  const auto is_member = [&](VertexId other) { return LoopOf(other) == loop; };
  if (loop == VertexId::kNone || !loops_[loop].only_nodes || !graph_.IsNode(id) ||
      !IsNear(graph_, id, false, is_member)) {
    return false;
  }
  sequence_.InsertAfter(last_parent, id);
  loops_.Edit(id) = {.other = static_cast<std::uint32_t>(loop)};
  if (LastMember(loop) == last_parent) loops_.Edit(loop).other = static_cast<std::uint32_t>(id);
  return true;
}

void Order::SortChangedLoops() {
  SortUnique(changed_loops_);
  std::erase_if(changed_loops_, [&](VertexId loop) { return LoopOf(loop) != loop; });
  for (const VertexId loop : changed_loops_) {
    const std::vector<VertexId> members = SortLoop(graph_, Members(loop));
    MoveBefore(Next(LastMember(loop)), members);
    SetLoop(members);
    for (const VertexId member : members) graph_.Touch(member);
  }
}

void Order::SetLoop(std::span<const VertexId> members) {
  loops_.GrowTo(graph_.capacity());
  for (const VertexId member : members) {
    loops_.Edit(member) = {.other = static_cast<std::uint32_t>(members.front())};
  }
  loops_.Edit(members.front()) = {
      .other = static_cast<std::uint32_t>(members.back()),
      .is_first = true,
      .only_nodes = std::ranges::all_of(members, [&](VertexId id) { return graph_.IsNode(id); })};
}

std::vector<VertexId> Order::Members(VertexId unit) const {
  std::vector<VertexId> members;
  for (; unit != VertexId::kNone; unit = NextMember(unit)) members.push_back(unit);
  return members;
}

}  // namespace phasor
