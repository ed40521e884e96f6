#include "engine/order/order.h"

#include "engine/base/threshold.h"
#include "engine/graph/names.h"
#include "engine/graph/scan.h"
#include "engine/order/loops.h"

namespace phasor {
namespace {

constexpr Section kSequence = {"order", 1};
constexpr Section kLoops = {"order.loops", 1};

/// This much mending is always preferred to sorting afresh, however small the graph.
std::uint64_t AlwaysMended() { return Threshold(1024, 0); }

/// Copies the dependencies into a compact graph, which a search in any direction finds in the
/// cache.
LocalGraph AllDependencies(const Graph& graph) {
  LocalGraph dependencies;
  dependencies.Reserve(graph.capacity());
  for (std::uint32_t slot = 0; slot < graph.capacity(); ++slot) {
    dependencies.AddVertex();
    for (const Edge& edge : graph.Edges(VertexId{slot})) {
      if (edge.IsDependency()) dependencies.AddParent(static_cast<std::uint32_t>(edge.parent));
    }
  }
  return dependencies;
}

}  // namespace

Order::Order(Graph& graph, Journal& journal)
    : graph_(graph), sequence_(journal), loops_(&journal) {}

void Order::Update() {
  sequence_.GrowTo(graph_.capacity());
  if (HasHadLoops()) loops_.GrowTo(graph_.capacity());
  changed_loops_.clear();
  const Changes& changes = graph_.changes();
  const std::size_t touched = changes.touched.size();
  if (touched > changes.erased.size() + graph_.capacity() / 2 + AlwaysMended()) return Rebuild();

  marks_.GrowTo(graph_.capacity());
  if (HasHadLoops()) {
    for (const VertexId loop : PossiblyBrokenLoops()) SplitLoop(loop);
  }
  for (const VertexId id : changes.erased) {
    if (!sequence_.Contains(id)) continue;
    sequence_.Remove(id);
    if (HasHadLoops()) loops_.Edit(id) = {};
  }

  for (std::size_t i = 0; i < touched; ++i) {
    if (!sequence_.Contains(changes.touched[i])) Place(changes.touched[i]);
  }

  work_ = 0;
  for (const EdgeId id : changes.linked) {
    const Edge& edge = graph_[id];
    if (edge.reader == VertexId::kNone || !edge.IsDependency()) continue;
    if (Label(edge.parent) < Label(edge.reader)) continue;
    RepairOrder(edge);
    if (work_ > std::uint64_t{4} * graph_.capacity() + AlwaysMended()) return Rebuild();
  }
  if (!changed_loops_.empty()) SortChangedLoops();
}

// A loop that the batch has not touched comes out the same, and keeps its memos.
void Order::ForgetLoops() {
  VertexSet edited(graph_);
  for (const VertexId id : graph_.changes().touched) edited.Add(UnitOf(id));
  for (std::uint32_t i = 1; i < graph_.capacity(); ++i) {
    const VertexId loop = LoopOf(VertexId{i});
    if (loop == VertexId::kNone) continue;
    if (edited.Has(loop)) graph_.Touch(VertexId{i});
    loops_.Edit(VertexId{i}) = {};
  }
}

void Order::Rebuild() {
  if (HasHadLoops()) ForgetLoops();
  VertexSet touched(graph_);
  for (const VertexId id : graph_.changes().touched) touched.Add(id);
  const auto is_touched = [&](VertexId id) { return touched.Has(id); };

  std::vector<VertexId> sorted;
  sorted.reserve(graph_.capacity());
  const auto emit = [&](std::span<const std::uint32_t> component, bool cyclic) {
    const std::size_t start = sorted.size();
    for (const std::uint32_t id : component) sorted.push_back(VertexId{id});
    if (!cyclic) return;
    const std::vector<VertexId> members = SortLoop(graph_, std::span(sorted).subspan(start));
    std::ranges::copy(members, &sorted[start]);
    SetLoop(members);
    if (std::ranges::none_of(members, is_touched)) return;
    for (const VertexId member : members) {
      if (!is_touched(member)) graph_.Touch(member);
    }
  };
  const LocalGraph dependencies = AllDependencies(graph_);
  ComponentSearch search(dependencies, graph_.capacity());
  // Starts from each id in turn, so that the first load of a sorted file keeps the file's order.
  for (std::uint32_t id = 1; id < graph_.capacity(); ++id) {
    if (!search.HasSeen(id) && graph_.Exists(VertexId{id})) search.From(id, emit);
  }
  sequence_.Assign(sorted);
}

// New parents are placed first, so that a batch of new nodes leaves no edge to mend.
void Order::Place(VertexId id) {
  const auto enter = [&](VertexId vertex) {
    if (!graph_.Exists(vertex) || sequence_.Contains(vertex) || marks_[vertex] != 0) return;
    marks_.Edit(vertex) = 1;
    placing_.emplace_back(vertex, 0);
  };
  enter(id);
  while (!placing_.empty()) {
    const VertexId vertex = placing_.back().first;
    const std::span<const Edge> edges = graph_.Edges(vertex);
    if (const std::uint32_t next = placing_.back().second++; next < edges.size()) {
      if (edges[next].IsDependency()) enter(edges[next].parent);
      continue;
    }
    VertexId last = VertexId::kNone;
    for (const Edge& edge : edges) {
      if (edge.IsDependency() && Label(edge.parent) > Label(last)) last = edge.parent;
    }
    if (!TryJoinLoop(vertex, last)) sequence_.InsertAfter(LastMember(last), vertex);
    marks_.Edit(vertex) = 0;
    placing_.pop_back();
  }
}

void Order::MoveBefore(VertexId next, std::span<const VertexId> ids) {
  for (const VertexId id : ids) sequence_.Remove(id);
  for (const VertexId id : ids) sequence_.InsertAfter(sequence_.Previous(next), id);
}

void Order::Save(SnapshotWriter& writer) const {
  sequence_.column().Save(writer, kSequence);
  loops_.Save(writer, kLoops);
}

void Order::Restore(SnapshotReader& reader) {
  RestoreOrRefuse(sequence_.column(), reader, kSequence);
  RestoreOrRefuse(loops_, reader, kLoops);
  const auto is_first = [](Membership member) { return member.is_first != 0; };
  if (std::ranges::none_of(loops_.Slice(VertexId::kNone, loops_.size()), is_first)) loops_.Clear();
}

void Order::CheckInvariants() const {
  const auto require = [&](bool holds, VertexId id) {
    if (!holds) Refuse(ErrorKind::kStorage, "the order is wrong at '{}'", NameOf(graph_, id));
  };
  const LocalGraph dependencies = AllDependencies(graph_);
  ComponentSearch search(dependencies, graph_.capacity());
  for (std::uint32_t i = 1; i < graph_.capacity(); ++i) {
    const VertexId id{i};
    require(graph_.Exists(id) == sequence_.Contains(id), id);
    if (!graph_.Exists(id)) continue;
    require(Next(sequence_.Previous(id)) == id && Label(sequence_.Previous(id)) < Label(id), id);
    for (const Edge& edge : graph_.Edges(id)) {
      const bool closes = UnitOf(edge.parent) == UnitOf(id) && ClosesLoops(graph_, edge);
      require(!edge.IsDependency() || closes || Label(edge.parent) < Label(id), id);
    }
    search.From(i, [&](std::span<const std::uint32_t> component, bool cyclic) {
      const VertexId some{component.front()};
      require(cyclic == (LoopOf(some) != VertexId::kNone), some);
      const std::vector<VertexId> members = Members(UnitOf(some));
      require(members.size() == component.size() && members.back() == LastMember(some), some);
      for (const std::uint32_t member : component) {
        require(LoopOf(VertexId{member}) == LoopOf(some), some);
      }
    });
  }
}

}  // namespace phasor
