#include "engine/memo/memo.h"

#include <deque>
#include <queue>

#include "engine/base/threshold.h"
#include "engine/graph/names.h"
#include "engine/order/loops.h"

namespace phasor {

MemoBase::MemoBase(AnalysisContext context, Mode mode, Section section)
    : graph_(context.graph),
      order_(context.order),
      meter_(context.meter),
      mode_(mode),
      section_(section),
      states_name_(std::string(section.name) + ".states") {}

void MemoBase::Grow() {
  if (states_.size() >= graph_.capacity()) return;
  states_.GrowTo(graph_.capacity());
  GrowValues(graph_.capacity());
}

void MemoBase::Invalidate(const Changes& changes) {
  if (mode_ == Mode::kEager) Grow();
  if (IsUnused() && !NeedsEveryInvalidation()) return;
  for (const VertexId id : changes.touched) Invalidate(id);
}

void MemoBase::Invalidate(VertexId id) {
  OnInvalidated(id);
  if (!states_.Has(id)) return;
  if (mode_ == Mode::kEager) {
    if (std::exchange(states_.Edit(id), State::kDirty) != State::kDirty) pending_.push_back(id);
    return;
  }
  if (states_[id] == State::kNew) return;
  if (std::exchange(states_.Edit(id), State::kDirty) != State::kClean || !graph_.Exists(id)) return;
  for (marking_.push_back(id); !marking_.empty();) {
    const VertexId above = marking_.back();
    marking_.pop_back();
    graph_.ForEachChild(above, [&](const Edge& edge) {
      if (!edge.IsDependency() || !IsClean(edge.reader)) return;
      states_.Edit(edge.reader) = State::kSuspect;
      OnInvalidated(edge.reader);
      marking_.push_back(edge.reader);
    });
  }
}

void MemoBase::MarkDirty(VertexId id) {
  const State state = states_.Has(id) ? states_[id] : State::kNew;
  if (state == State::kDirty || state == State::kNew) return;
  states_.Edit(id) = State::kDirty;
  if (mode_ == Mode::kEager) pending_.push_back(id);
}

void MemoBase::Finish(VertexId id, bool changed) {
  // The readers of a vertex that never had a value have none either.
  const bool first = std::exchange(states_.Edit(id), State::kClean) == State::kNew;
  if (!changed) return;
  OnChanged(id);
  if (first) return;
  const VertexId unit = order_.UnitOf(id);
  graph_.ForEachChild(id, [&](const Edge& edge) {
    if (!edge.IsDependency() || order_.UnitOf(edge.reader) == unit) return;
    if (!IsClean(edge.reader) || !IsReaderValueUnchanged(edge)) MarkDirty(edge.reader);
  });
}

void MemoBase::Refresh(VertexId unit) {
  if (order_.LoopOf(unit) != VertexId::kNone) return RefreshLoop(unit);
  if (states_[unit] == State::kSuspect) return Finish(unit, false);
  ++meter_.recomputed;
  Finish(unit, Recompute(unit));
}

// A loop's members depend on each other, so no member's old value can be trusted while another is
// recomputed.
void MemoBase::RefreshLoop(VertexId loop) {
  const std::vector<VertexId> members = order_.Members(loop);
  std::string before;
  for (const VertexId id : members) before.append(ValueBytes(id).data(), ValueBytes(id).size());
  if (std::ranges::any_of(members, [&](VertexId id) { return states_[id] <= State::kDirty; })) {
    meter_.recomputed += members.size();
    SolveLoop(members);
  }
  const char* old = before.data();
  for (const VertexId id : members) {
    const std::span<char> value = ValueBytes(id);
    Finish(id, std::memcmp(old, value.data(), value.size()) != 0);
    old += value.size();
  }
}

void MemoBase::TakeLoopValue(VertexId member) {
  ++meter_.recomputed;
  const std::span<char> shared = ValueBytes(order_.LoopOf(member));
  const std::span<char> own = ValueBytes(member);
  const bool changed = !std::ranges::equal(own, shared);
  if (changed) std::ranges::copy(shared, own.begin());
  Finish(member, changed);
}

void MemoBase::SolveLoop(std::span<const VertexId> members) {
  const Numbering numbering(members);
  numbering.Induce(graph_, [&](const Edge& edge) { return Reads(edge); })
      .ForEachComponent([&](std::span<const std::uint32_t> numbers, bool cyclic) {
        if (!cyclic) return void(Recompute(members[numbers.front()]));
        std::vector<std::uint32_t> in_order(numbers.begin(), numbers.end());
        std::ranges::sort(in_order);
        ComputeLoop(numbering.Vertices(in_order));
      });
}

void MemoBase::ComputeLoop(std::span<const VertexId> members) {
  const Numbering numbering(members);
  for (const VertexId id : members) std::ranges::fill(ValueBytes(id), 0);
  std::deque<VertexId> queue(members.begin(), members.end());
  std::vector<bool> queued(members.size(), true);
  for (; !queue.empty(); queue.pop_front()) {
    queued[numbering[queue.front()]] = false;
    if (!Recompute(queue.front())) continue;
    graph_.ForEachChild(queue.front(), [&](const Edge& edge) {
      const std::uint32_t number = numbering[edge.reader];
      if (number == kNoParent || queued[number]) return;
      queued[number] = true;
      queue.push_back(edge.reader);
    });
  }
}

void MemoBase::Demand(VertexId id) {
  if (mode_ == Mode::kEager) Propagate();
  if (IsClean(id)) return void(++meter_.hits);
  Grow();
  struct Frame {
    VertexId member;
    std::uint32_t next_edge;
  };
  std::vector<Frame> path = {{order_.UnitOf(id), 0}};
  while (!path.empty()) {
    Frame& frame = path.back();
    const VertexId unit = order_.UnitOf(frame.member);
    const std::span<const Edge> edges = graph_.Edges(frame.member);
    const auto waits = std::ranges::find_if(edges.subspan(frame.next_edge), [&](const Edge& edge) {
      return states_[edge.parent] != State::kClean && edge.IsDependency() &&
             order_.UnitOf(edge.parent) != unit;
    });
    if (waits != edges.end()) {
      frame.next_edge = waits - edges.begin() + 1;
      path.push_back({order_.UnitOf(waits->parent), 0});
    } else if (const VertexId next = order_.NextMember(frame.member); next != VertexId::kNone) {
      frame = {next, 0};
    } else {
      meter_.Poll();
      Refresh(unit);
      path.pop_back();
    }
  }
}

void MemoBase::Propagate() {
  if (pending_.empty()) return;
  std::erase_if(pending_, [&](VertexId id) {
    if (!order_.Contains(id)) states_.Edit(id) = State::kNew;
    return !order_.Contains(id);
  });
  using Entry = std::pair<std::uint64_t, VertexId>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  while (!pending_.empty() || !queue.empty()) {
    if (pending_.size() + queue.size() > graph_.capacity() / 16 + Threshold(64, 2)) return Sweep();
    for (const VertexId id : pending_) queue.emplace(order_.Label(id), id);
    pending_.clear();
    const VertexId id = queue.top().second;
    queue.pop();
    if (states_[id] == State::kClean) continue;
    const bool is_local = order_.LoopOf(id) != VertexId::kNone && IsLoopValueUnchanged(id);
    is_local ? TakeLoopValue(id) : Refresh(order_.UnitOf(id));
  }
  ClearScratch(pending_);
}

// With much to do, walking the whole order is cheaper than keeping a heap.
void MemoBase::Sweep() {
  // If every vertex is dirty, none need mark its readers. Calling them new skips that step.
  if (pending_.size() == graph_.capacity() - 1) {
    for (const VertexId id : pending_) states_.Edit(id) = State::kNew;
  }
  for (VertexId id = order_.Next(VertexId::kNone); id != VertexId::kNone; id = order_.Next(id)) {
    if (states_[id] != State::kClean) Refresh(order_.UnitOf(id));
  }
  ClearScratch(pending_);
}

void MemoBase::Forget() {
  states_.Clear();
  values().Clear();
  pending_.clear();
  if (mode_ == Mode::kEager) Grow();
  for (std::uint32_t i = 1; i < graph_.capacity(); ++i) Invalidate(VertexId{i});
}

void MemoBase::Save(SnapshotWriter& writer) const {
  states_.Save(writer, {states_name_, section_.version});
  values().Save(writer, section_);
}

void MemoBase::Restore(SnapshotReader& reader) {
  if (!states_.Restore(reader, {states_name_, section_.version}) ||
      !values().Restore(reader, section_)) {
    return Forget();
  }
  for (std::uint32_t i = 1; mode_ == Mode::kEager && i < states_.size(); ++i) {
    if (states_[VertexId{i}] == State::kDirty) pending_.push_back(VertexId{i});
  }
}

// By induction along the order, values that agree with their parents' equal those from scratch.
void MemoBase::CheckInvariants() {
  Propagate();
  std::string kept;
  for (VertexId id = order_.Next(VertexId::kNone); id != VertexId::kNone; id = order_.Next(id)) {
    if (order_.UnitOf(id) != id || (mode_ == Mode::kLazy && !IsClean(id))) continue;
    const std::vector<VertexId> members = order_.Members(id);
    bool sound = true;
    kept.clear();
    for (const VertexId member : members) {
      sound &= IsClean(member) && std::ranges::all_of(graph_.Edges(member), [&](const Edge& edge) {
                 return !edge.IsDependency() || IsClean(edge.parent);
               });
      if (sound) kept.append(ValueBytes(member).data(), ValueBytes(member).size());
    }
    if (sound) order_.LoopOf(id) == VertexId::kNone ? void(Recompute(id)) : SolveLoop(members);
    for (std::size_t i = 0; sound && i < members.size(); ++i) {
      const std::span<char> fresh = ValueBytes(members[i]);
      sound = kept.compare(i * fresh.size(), fresh.size(), fresh.data(), fresh.size()) == 0;
    }
    if (!sound) {
      Forget();
      Refuse(ErrorKind::kStorage,
             "the stored result '{}' of '{}' differed from a fresh one; it is now discarded",
             section_.name, NameOf(graph_, id));
    }
  }
}

}  // namespace phasor
