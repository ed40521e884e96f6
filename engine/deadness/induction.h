// Finds when the Merge nodes of a loop are live, by induction over its iterations.
//
// Each Merge is assumed to be live when `start & held(step)`. If the body, computed from those
// assumptions, gives each back edge `start & held(step) & step`, they are proved together.
// Otherwise the back edge suggests a better step. A Merge for which none is found becomes an
// unknown, which it shares with those that enter and go round exactly as it does.
#pragma once

#include <vector>

#include "engine/deadness/selectors.h"

namespace phasor::deadness {

class Induction {
 public:
  struct Variable {
    VertexId merge = VertexId::kNone;
    /// The LoopCond that it is switched on, if any: the first guess at its step.
    VertexId condition = VertexId::kNone;
    /// The formula of its back edge. The caller sets it after each pass over the body.
    Formula back = Formula::kFalse;

    FrameId frame = FrameId::kBroken;
    /// The OR of its other inputs.
    Formula entry = Formula::kFalse;
    Formula start = Formula::kFalse;
    Formula step = Formula::kTrue;
    Formula assumed = Formula::kFalse;
    std::uint32_t failures = 0;
    /// Set once induction has failed: the Merge whose atom stands for this variable.
    VertexId leader = VertexId::kNone;
  };

  Induction(const Graph& graph, Formulas& formulas, Selectors& selectors)
      : graph_(graph), formulas_(formulas), selectors_(selectors) {}

  std::vector<Variable>& variables() { return variables_; }

  /// The formula of a Merge for this pass. One that is never asked for is left out of the proof.
  Formula Assume(Variable& variable, Formula entry, FrameId frame);
  /// True if the last pass proved its assumptions. Otherwise changes them for another pass.
  /// The number of passes is bounded by a constant.
  bool Conclude();

 private:
  Formula NextStep(const Variable& variable);
  bool IsProved(const Variable& variable);
  /// Groups the variables by `key`, and makes the one with the least name each group's leader.
  /// Returns true if any leader changed.
  template <typename Key>
  bool Regroup(std::vector<Variable*>& variables, const Key& key);

  const Graph& graph_;
  Formulas& formulas_;
  Selectors& selectors_;
  std::vector<Variable> variables_;
  std::uint32_t passes_ = 0;
};

}  // namespace phasor::deadness
