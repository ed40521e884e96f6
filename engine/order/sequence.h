// A list of vertices that tells in constant time which of two comes first.
#pragma once

#include <cstdint>

#include "engine/base/column.h"
#include "engine/graph/vertex.h"

namespace phasor {

/// Labels are sparse, so an insertion rarely moves any. When there is no gap, it spreads out the
/// smallest aligned range of labels that is sparse enough (Bender et al., 2002), which costs
/// O(log n) amortized. VertexId::kNone is both ends of the list.
class Sequence {
 public:
  explicit Sequence(Journal& journal) : slots_(&journal, 1) {}

  bool Covers(VertexId id) const { return slots_.Has(id); }
  bool Contains(VertexId id) const { return Covers(id) && slots_[id].label != 0; }
  /// Rises along the list. Any insertion may change it.
  std::uint64_t Label(VertexId id) const { return slots_[id].label; }
  VertexId Next(VertexId id) const { return slots_[id].next; }
  VertexId Previous(VertexId id) const { return slots_[id].previous; }

  void Prefetch(VertexId id) const { slots_.Prefetch(id); }

  void GrowTo(std::size_t capacity) { slots_.GrowTo(capacity); }
  void InsertAfter(VertexId previous, VertexId id);
  void Remove(VertexId id);
  /// Replaces the whole list.
  void Assign(std::span<const VertexId> ids);

  RawColumn& column() { return slots_; }
  const RawColumn& column() const { return slots_; }

 private:
  struct Slot {
    std::uint64_t label;
    VertexId previous;
    VertexId next;
  };

  void Spread(VertexId id);

  Column<Slot, VertexId> slots_;
  VertexId latest_ = VertexId::kNone;
};

}  // namespace phasor
