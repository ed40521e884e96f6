#include "engine/deadness/induction.h"

#include <algorithm>
#include <tuple>

#include "engine/deadness/iterations.h"

namespace phasor::deadness {
namespace {

constexpr std::uint32_t kMaxFailures = 6;
constexpr std::uint32_t kMaxPasses = 32;

}  // namespace

Formula Induction::Assume(Variable& variable, Formula entry, FrameId frame) {
  variable.frame = frame;
  variable.entry = entry;
  if (variable.leader != VertexId::kNone) {
    return formulas_.Variable(selectors_.Named(AtomKind::kMerge, {variable.leader, 0}, frame));
  }
  if (passes_ == 0 && variable.condition != VertexId::kNone) {
    variable.step =
        selectors_.IsTrue(selectors_.Named(AtomKind::kSelector, {variable.condition, 0}, frame));
  }
  variable.start = OnEntry(formulas_, entry, frame);
  variable.assumed = formulas_.And(Held(formulas_, variable.step, frame), variable.start);
  return variable.assumed;
}

// Returns the condition under which the back edge is live, given that its Merge is.
Formula Induction::NextStep(const Variable& variable) {
  const AtomId own = formulas_[Held(formulas_, variable.step, variable.frame)].atom;
  Formula step = variable.back;
  if (own != AtomId::kNone) step = formulas_.Restrict(step, own, true);
  step = Given(formulas_, step, variable.start, variable.frame);
  // held(held(Y) & X) is held(X) where X implies Y.
  for (const AtomId history :
       formulas_.Support(step, formulas_[variable.frame].depth, AtomKind::kHeld)) {
    const Formula shorter = formulas_.Restrict(step, history, true);
    if (formulas_.Implies(formulas_.And(variable.start, shorter), formulas_[history].formula())) {
      step = shorter;
    }
  }
  return step;
}

bool Induction::IsProved(const Variable& variable) {
  if (formulas_.Reaches(variable.start, formulas_[variable.frame].depth)) return false;
  if (variable.back == formulas_.And(variable.assumed, variable.step)) return true;
  return formulas_.Implies(variable.back, variable.assumed) && NextStep(variable) == variable.step;
}

template <typename Key>
bool Induction::Regroup(std::vector<Variable*>& variables, const Key& key) {
  std::ranges::sort(variables, {}, [&](const Variable* variable) {
    return std::pair(key(*variable), graph_.Name(variable->merge));
  });
  bool changed = false;
  for (auto first = variables.begin(); first != variables.end();) {
    const auto shared = key(**first);
    const VertexId leader = (*first)->merge;
    for (; first != variables.end() && key(**first) == shared; ++first) {
      changed |= std::exchange((*first)->leader, leader) != leader;
    }
  }
  return changed;
}

bool Induction::Conclude() {
  std::vector<Variable*> unknown;
  std::vector<Variable*> failed;
  bool guessed = false;
  for (Variable& variable : variables_) {
    if (variable.frame == FrameId::kBroken) continue;
    if (variable.leader != VertexId::kNone) {
      unknown.push_back(&variable);
    } else if (!IsProved(variable)) {
      failed.push_back(&variable);
      const Formula step = NextStep(variable);
      guessed |= std::exchange(variable.step, step) != step;
      ++variable.failures;
    }
  }
  const bool split = Regroup(unknown, [](const Variable& variable) {
    return std::tuple(variable.leader, variable.entry, variable.back);
  });
  if (failed.empty() && !split) return true;

  if (++passes_ == kMaxPasses) {
    // Gives each Merge an unknown of its own. That assumes nothing, so the next pass cannot fail.
    for (Variable& variable : variables_) variable.leader = variable.merge;
    return false;
  }
  std::erase_if(failed, [&](const Variable* variable) {
    return guessed && variable->failures < kMaxFailures;
  });
  Regroup(failed, [](const Variable& variable) { return variable.frame; });
  return false;
}

}  // namespace phasor::deadness
