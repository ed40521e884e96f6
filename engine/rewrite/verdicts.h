// What constants decide: which way each Switch goes, and what is then never run.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/rewrite/claims.h"
#include "engine/rewrite/flow.h"

namespace phasor::rewrite {

/// Constants are followed through the ops that predicates are made of, and never round a loop, so
/// a loop's own Switch is never decided.
class Verdicts {
 public:
  Verdicts(Draft& draft, const Claims& claims, const Readers& readers);

  bool IsDead(VertexId node) const { return facts_[Index(node)].dead; }
  bool IsDead(Endpoint tensor) const;
  /// The one live output of a Switch.
  std::optional<std::int32_t> TakenBy(VertexId node) const;
  /// The value of a bool or integer scalar, whenever it is live.
  std::optional<std::int64_t> ValueOf(Endpoint tensor) const;
  /// True for a constant that is always live and has no dependencies, so that a control edge from
  /// it can be dropped.
  bool IsFree(VertexId node) const { return facts_[Index(node)].free; }

 private:
  struct Facts {
    std::optional<std::int64_t> value;
    std::int32_t taken = -1;
    /// Counted only for a Merge.
    std::uint32_t dead_inputs = 0;
    bool dead = false;
    bool free = false;
    /// Its value follows from an assumption.
    bool assumed = false;
  };

  void Evaluate(VertexId node);
  std::optional<std::int64_t> Compute(VertexId node);
  void Decide(VertexId node);
  void Kill(VertexId node);
  void KillReader(VertexId source, Readers::Use use);
  void Wake(VertexId node);

  Draft& draft_;
  const Claims& claims_;
  const Readers& readers_;
  std::vector<Facts> facts_;
  Walk<VertexId> to_evaluate_;
  std::vector<bool> awake_;
  Walk<VertexId> killed_;
};

}  // namespace phasor::rewrite
