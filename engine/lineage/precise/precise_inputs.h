// The lazy rule that follows each output through function bodies to the inputs that can affect it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/lineage/precise/op_flow.h"
#include "engine/memo/memo.h"

namespace phasor {

struct VertexFlow {
  Flow flow;
  /// For a function, a hash of its signature, by which callers find its outputs. kOpaque for one
  /// that is missing or cannot be seen through.
  std::uint32_t signature = 0;

  static constexpr std::uint32_t kOpaque = 1;
};

/// A function's flow is worked out once, in terms of its arguments, and serves all its callers.
class PreciseInputs : public Memo<VertexFlow> {
 public:
  explicit PreciseInputs(AnalysisContext context);

  /// The inputs that can affect these tensors, or anything that these nodes return or do.
  std::vector<VertexId> Members(std::span<const Endpoint> targets);

  void Invalidate(const Changes& changes) override;
  std::size_t bytes() const override { return Memo::bytes() + store_.bytes(); }
  void Save(SnapshotWriter& writer) const override;
  void Restore(SnapshotReader& reader) override;

 private:
  VertexFlow Compute(VertexId id) override;
  bool Reads(const Edge& edge) const override;

  /// `set`, with all that these nodes write to the resources that it depends on.
  SetId WithWrites(SetId set, SetId writers);
  /// The resources among a set's elements. Handles that share a name give the same number.
  std::vector<std::uint64_t> ResourcesIn(SetId set);
  Flow OfNode(VertexId node);
  Flow OfFeed(VertexId feed);
  VertexFlow OfFunction(VertexId id);

  FlowStore store_;
  OpFlow ops_;
  Inflow inflow_;
};

}  // namespace phasor
