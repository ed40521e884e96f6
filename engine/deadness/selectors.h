// Atoms for a graph's tensors, and the conditions under which a Switch takes each branch.
#pragma once

#include <vector>

#include "engine/deadness/formulas.h"

namespace phasor::deadness {

class Selectors {
 public:
  /// The branches of a _SwitchN from this one on are not known to exclude the others.
  static constexpr std::int32_t kMaxCases = 512;

  Selectors(const Graph& graph, Formulas& formulas) : graph_(graph), formulas_(formulas) {}

  /// The atom for a tensor. `kind` is kSelector, kReceived or kMerge.
  AtomId Named(AtomKind kind, Endpoint tensor, FrameId frame);
  AtomId Number(std::int32_t number);

  Formula IsTrue(AtomId selector);
  /// When a _SwitchN with this many outputs takes the one at `port`.
  Formula Takes(AtomId selector, std::int32_t port, std::int32_t outputs);

  /// Call it when the formulas are cleared.
  void Clear() { none_below_.clear(); }

 private:
  Formula Case(AtomId selector, AtomKind kind, std::int32_t number);

  const Graph& graph_;
  Formulas& formulas_;
  /// For each selector and each n, the formula "the selector equals no number below n".
  boost::unordered_flat_map<AtomId, std::vector<Formula>> none_below_;
};

}  // namespace phasor::deadness
