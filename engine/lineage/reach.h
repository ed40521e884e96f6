// Lazy rules whose value is a set of the vertices that a walk reaches.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/lineage/set_store.h"
#include "engine/memo/memo.h"

namespace phasor {

/// The union of the vertex itself, if it counts, and of the parents' sets on the edges it Reads().
class Reach : public Memo<SetId> {
 public:
  /// The members of the union of these vertices' sets.
  std::vector<VertexId> Members(std::span<const VertexId> starts);
  /// SetStore::LowestRanks() of that union, without listing it. `ranking` is valid until the next
  /// edit.
  std::vector<std::uint64_t> LowestRanks(std::span<const VertexId> starts,
                                         SetStore::Ranking& ranking) {
    return sets_.LowestRanks(UnionOf(starts), ranking);
  }

  void Invalidate(const Changes& changes) override;
  std::size_t bytes() const override { return Memo::bytes() + sets_.bytes(); }
  void Save(SnapshotWriter& writer) const override;
  void Restore(SnapshotReader& reader) override;

 protected:
  Reach(AnalysisContext context, Section section);
  virtual bool Counts(VertexId id) const = 0;

 private:
  SetId Compute(VertexId id) override;
  SetId UnionOf(std::span<const VertexId> starts);

  SetStore sets_;
  std::string sets_name_;
  std::uint32_t version_;
};

/// The inputs that must be fed. The walk stops at inputs, replacements and tables.
class NeededInputs : public Reach {
 public:
  explicit NeededInputs(AnalysisContext context) : Reach(context, {"memo/inputs", 1}) {}

 private:
  bool Counts(VertexId id) const override { return graph_.Kind(id) == VertexKind::kInput; }
  bool Reads(const Edge& edge) const override;
};

/// The Placeholders at or above a node, whatever the signature says.
class Sources : public Reach {
 public:
  explicit Sources(AnalysisContext context, Section section = {"memo/sources", 1})
      : Reach(context, section) {}

 protected:
  bool Counts(VertexId id) const override {
    return graph_[id].op_class == tf::OpClass::kPlaceholder;
  }
  bool Reads(const Edge& edge) const override;
};

/// The same, along data edges only.
class DataSources : public Sources {
 public:
  explicit DataSources(AnalysisContext context) : Sources(context, {"memo/data-sources", 1}) {}

 private:
  bool Reads(const Edge& edge) const override {
    return edge.kind != EdgeKind::kControl && Sources::Reads(edge);
  }
};

}  // namespace phasor
