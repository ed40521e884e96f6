#include "engine/deadness/iterations.h"

#include <algorithm>
#include <limits>

namespace phasor::deadness {
namespace {

using enum Formula;

/// The strongest consequence of `f` that does not vary within the frame.
Formula OuterCondition(Formulas& formulas, Formula f, FrameId frame) {
  std::vector<Formula> rests;
  formulas.Rewrite(
      f, formulas[frame].depth, [](AtomId) { return kFalse; },
      [&](Formula rest) {
        if (rest != kFalse) rests.push_back(rest);
        return kFalse;
      });
  return formulas.Any(rests);
}

Formula History(Formulas& formulas, Formula step, FrameId frame, std::int32_t tag) {
  return formulas.Variable(formulas.Intern(
      {.digest = Mix(AtomKind::kHeld, formulas.DigestOf(step), formulas[frame].digest, tag),
       .rank = std::numeric_limits<std::uint32_t>::max(),
       .subject = static_cast<std::uint32_t>(step),
       .number = tag,
       .frame = frame,
       .kind = AtomKind::kHeld,
       .approximate = static_cast<std::uint8_t>(formulas[step].approximate)}));
}

}  // namespace

Formula Held(Formulas& formulas, Formula step, FrameId frame) {
  return step == kTrue ? kTrue : History(formulas, step, frame, 0);
}

Formula FirstIteration(Formulas& formulas, FrameId frame) {
  return History(formulas, kFalse, frame, 1);
}

Formula OnEntry(Formulas& formulas, Formula f, FrameId frame) {
  return formulas.Restrict(f, formulas[FirstIteration(formulas, frame)].atom, true);
}

Formula Given(Formulas& formulas, Formula f, Formula known, FrameId frame) {
  return formulas.Rewrite(
      f, formulas[frame].depth, [&](AtomId atom) { return formulas.Variable(atom); },
      [&](Formula rest) {
        if (rest <= kTrue) return rest;
        return formulas.Implies(known, rest) ? kTrue : formulas.And(known, rest);
      });
}

Formula InSomeIteration(Formulas& formulas, Formula f, FrameId frame) {
  const std::uint32_t depth = formulas[frame].depth;
  if (!formulas.Reaches(f, depth)) return f;
  f = OnEntry(formulas, f, frame);
  const std::vector<AtomId> histories = formulas.Support(f, depth, AtomKind::kHeld);
  if (histories.empty()) return f;
  const Formula outer = OuterCondition(formulas, f, frame);
  Formula result = f;
  for (const AtomId history : histories) {
    if (formulas[history].frame != frame) continue;
    const Formula step = Given(formulas, formulas[history].formula(), outer, frame);
    const Formulas::Decision test = formulas[step];
    if (test.height != 1 || formulas.And(f, step) != kFalse) continue;
    result = formulas.Restrict(result, history, true);
    result = formulas.Restrict(result, test.atom, test.high == kFalse);
  }
  return result;
}

Formula AfterExit(Formulas& formulas, Formula f, FrameId frame) {
  const Frame inner = formulas[frame];
  return formulas.Substitute(InSomeIteration(formulas, f, frame), inner.depth, [&](AtomId id) {
    const Atom atom = formulas[id];
    // Adding a constant to the digest keeps the new atoms in the order of the old ones.
    return formulas.Variable(formulas.Intern({.digest = atom.digest + Mix(AtomKind::kLast),
                                              .rank = atom.rank,
                                              .subject = static_cast<std::uint32_t>(id),
                                              .frame = inner.parent,
                                              .kind = AtomKind::kLast,
                                              .approximate = atom.approximate}));
  });
}

}  // namespace phasor::deadness
