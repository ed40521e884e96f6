// A topological order of all vertices, kept under edits. A loop's members are adjacent in it.
//
// A new vertex goes straight after its last parent. An edge that points backward starts a two-way
// search, which moves only the vertices that lie between its ends and are connected to them.
#pragma once

#include <span>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/order/sequence.h"

namespace phasor {

class Order {
 public:
  Order(Graph& graph, Journal& journal);

  /// Brings the order up to date with the graph's changes, and touches each vertex whose loop has
  /// changed. Throws a `cycle` Refusal. Never costs much more than sorting from scratch.
  void Update();

  /// Returns kNone at the end. Next(VertexId::kNone) is the first vertex.
  VertexId Next(VertexId id) const { return sequence_.Next(id); }
  /// As Graph::Exists(), once the order is up to date, and reading less memory.
  bool Contains(VertexId id) const { return sequence_.Contains(id); }
  /// Rises along the order. Valid until the next batch.
  std::uint64_t Label(VertexId id) const { return sequence_.Label(id); }

  /// The first member of the vertex's loop, or none.
  VertexId LoopOf(VertexId id) const {
    if (!HasHadLoops()) return VertexId::kNone;
    return loops_[id].is_first ? id : VertexId{loops_[id].other};
  }
  /// The first member of its loop, or the vertex itself.
  VertexId UnitOf(VertexId id) const { return LoopOf(id) == VertexId::kNone ? id : LoopOf(id); }
  /// The next member of the same loop, or none.
  VertexId NextMember(VertexId id) const {
    const VertexId loop = LoopOf(id);
    return loop != VertexId::kNone && LoopOf(Next(id)) == loop ? Next(id) : VertexId::kNone;
  }
  std::vector<VertexId> Members(VertexId unit) const;
  /// True if the loop has no stand-in, initializer or function.
  bool HasOnlyNodes(VertexId loop) const { return loops_[loop].only_nodes != 0; }

  /// False for a slot that the open batch has added.
  bool Covers(VertexId id) const { return sequence_.Covers(id); }
  void Prefetch(VertexId id) const {
    sequence_.Prefetch(id);
    if (HasHadLoops()) loops_.Prefetch(id);
  }

  std::size_t bytes() const { return sequence_.column().bytes() + loops_.bytes(); }
  void Save(SnapshotWriter& writer) const;
  void Restore(SnapshotReader& reader);
  void CheckInvariants() const;

 private:
  class Search;

  /// All zero outside loops.
  struct Membership {
    /// The loop's first member, and in the first member its last.
    std::uint32_t other : 30;
    std::uint32_t is_first : 1;
    /// In the first member: the loop has no stand-in, initializer or function.
    std::uint32_t only_nodes : 1;
  };

  bool HasHadLoops() const { return loops_.bytes() != 0; }
  void Rebuild();
  void ForgetLoops();
  void Place(VertexId id);
  void MoveBefore(VertexId next, std::span<const VertexId> ids);
  VertexId LastMember(VertexId id) const {
    return LoopOf(id) == VertexId::kNone ? id : VertexId{loops_[LoopOf(id)].other};
  }

  // order_mend.cc
  void RepairOrder(const Edge& edge);
  void MergeLoop(VertexId first, VertexId last);

  // order_loops.cc
  /// The loops that the batch may have broken.
  std::vector<VertexId> PossiblyBrokenLoops() const;
  void SplitLoop(VertexId loop);
  /// Places a new node inside its last parent's loop, if it plainly leads back into that.
  bool TryJoinLoop(VertexId id, VertexId last_parent);
  void SortChangedLoops();
  void SetLoop(std::span<const VertexId> members);

  Graph& graph_;
  Sequence sequence_;
  /// Empty until the first loop, which most graphs never have.
  Column<Membership, VertexId> loops_;

  // Scratch for one update.
  /// Which searches have reached a vertex. All zero between them.
  Column<std::uint8_t, VertexId> marks_;
  std::vector<VertexId> changed_loops_;
  std::vector<std::pair<VertexId, std::uint32_t>> placing_;
  /// Edges looked at, to notice when starting afresh would be cheaper.
  std::uint64_t work_ = 0;
};

}  // namespace phasor
