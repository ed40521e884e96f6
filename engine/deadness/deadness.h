// The memoized deadness analysis: each node's Signal, and the checks that need the whole graph.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <optional>
#include <string>
#include <vector>

#include "engine/deadness/frame_index.h"
#include "engine/deadness/liveness.h"

namespace phasor::deadness {

class Deadness : public Liveness {
 public:
  explicit Deadness(AnalysisContext context) : Liveness(context) {}

  /// Brings every node up to date, visiting only what is downstream of the edits since the last
  /// call. Call it before the other methods. Throws a `bad-control-flow` or `too-large` Refusal, or
  /// Cancelled.
  void Settle();

  /// When the tensor is live, in an iteration that takes place.
  Formula Predicate(Endpoint tensor);

  /// Two inputs of a node. The first can be live while the second is dead.
  struct Difference {
    const Edge* live;
    const Edge* dead;
  };
  /// Returns nullopt if the node's inputs are always live together.
  std::optional<Difference> FindDifference(VertexId node);

  struct Findings {
    /// Sorted by name.
    std::vector<VertexId> mismatched;
    bool exact = true;
  };
  const Findings& findings();

  const FrameIndex& frames() const { return frames_; }

  void Save(SnapshotWriter& writer) const override;
  void Restore(SnapshotReader& reader) override;

 private:
  void OnInvalidated(VertexId id) override;
  bool NeedsEveryInvalidation() const override { return tracking_; }

  void CollectGarbage();
  void Survey();
  std::optional<std::string> FindProblem();
  std::string DescribeFault(VertexId node) const;
  bool AlwaysHeld(AtomId history);

  /// False if `stale_` is not being kept, and every node has to be looked at.
  bool tracking_ = false;
  /// The vertices whose signals may have changed since the last survey. It may hold repeats.
  std::vector<VertexId> stale_;
  /// One entry: how many records the formulas needed when last computed from scratch.
  Column<std::uint64_t> fresh_size_{nullptr, 1};

  FrameIndex frames_{*this};
  boost::unordered_flat_set<VertexId> may_mismatch_;
  boost::unordered_flat_set<VertexId> faulty_;
  std::optional<std::string> problem_;

  // Until the next survey.
  std::optional<Findings> findings_;
  boost::unordered_flat_map<AtomId, bool> always_held_;
};

}  // namespace phasor::deadness
