// The kept analysis: every node's signal, with what has to be known about the graph as a whole.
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

  /// Makes every node clean, at the cost of what lies below the edits since the last call.
  /// Throws a `bad-control-flow` or `too-large` Refusal, or Cancelled. The rest needs it first.
  void Settle();

  /// When the tensor is live, in an iteration that takes place.
  Formula Predicate(Endpoint tensor);

  /// Two inputs of a node. The first can be live while the second is dead.
  struct Difference {
    const Edge* live;
    const Edge* dead;
  };
  /// Nothing if its inputs agree.
  std::optional<Difference> FindDifference(VertexId node);

  struct Findings {
    /// By name.
    std::vector<VertexId> mismatched;
    bool exact = true;
  };
  const Findings& findings();

  const FrameIndex& frames() const { return frames_; }

  void Save(SnapshotWriter& writer) const override;
  void Restore(SnapshotReader& reader) override;

 private:
  void OnInvalidated(VertexId id) override;
  bool AlwaysListens() const override { return tracking_; }

  void CollectGarbage();
  void Survey();
  std::optional<std::string> FindProblem();
  std::string DescribeFault(VertexId node) const;
  bool AlwaysHeld(AtomId history);

  /// False if `stale_` is not being kept, and every node has to be looked at.
  bool tracking_ = false;
  /// The vertices whose signals may have changed since the last survey. It may hold repeats.
  std::vector<VertexId> stale_;
  /// One number: how many records the formulas needed when last computed from nothing.
  Column<std::uint64_t> fresh_size_{nullptr, 1};

  FrameIndex frames_{*this};
  boost::unordered_flat_set<VertexId> uneven_;
  boost::unordered_flat_set<VertexId> faulty_;
  std::optional<std::string> problem_;

  // Until the next survey.
  std::optional<Findings> findings_;
  boost::unordered_flat_map<AtomId, bool> always_held_;
};

}  // namespace phasor::deadness
