// When tensors are dead: skipped at run time, because a Switch sent its data the other way.
// Every question is refused as `bad-control-flow` where TensorFlow's own analysis would fail.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"

namespace phasor {

struct Mismatches {
  /// The nodes whose inputs can differ in deadness, sorted. Valid until the next batch.
  std::vector<std::string_view> nodes;
  /// False if the budget ran out somewhere: nothing is missed, but some may be false alarms.
  bool exact = true;
};

Mismatches GetMismatches(Engine& engine);

struct LiveInput {
  /// `n:k` or `^n`.
  std::string input;
  std::string predicate;
};

struct MismatchDetail {
  /// Two inputs that differ. The first can be live while the second is dead.
  LiveInput live;
  LiveInput dead;
  /// A condition under which that happens.
  std::string when;
};

/// For one of GetMismatches()' nodes.
MismatchDetail ExplainMismatch(Engine& top, std::string_view typed);

/// A short readable formula for when the target is live, such as "p & !q".
std::string GetPredicate(Engine& top, std::string_view typed);

struct ClusterVerdict {
  bool safe = true;
  std::vector<std::string> reasons;
};

/// Whether the nodes can be fused into one without killing a live output or making a cycle.
ClusterVerdict CheckCluster(Engine& top, std::span<const std::string> typed);

}  // namespace phasor
