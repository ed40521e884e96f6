#include "engine/deadness/formulas.h"

#include <algorithm>
#include <tuple>

namespace phasor::deadness {
namespace {

using enum Formula;

constexpr Section kDecisions = {"memo/deadness.decisions", kVersion};
constexpr Section kAtoms = {"memo/deadness.atoms", kVersion};
constexpr Section kFrames = {"memo/deadness.frames", kVersion};

}  // namespace

FrameId Formulas::Inside(FrameId parent, std::uint64_t name) {
  return frames_.Intern({name, parent, frames_[parent].depth + 1});
}

AtomId Formulas::Intern(Atom atom) {
  atom.depth = frames_[atom.frame].depth;
  return atoms_.Intern(atom);
}

bool Formulas::IsAbove(AtomId a, AtomId b) const {
  if (a == b || a == AtomId::kNone) return false;
  if (b == AtomId::kNone) return true;
  const Atom x = atoms_[a];
  const Atom y = atoms_[b];
  return std::tie(x.depth, x.rank, x.digest, a) > std::tie(y.depth, y.rank, y.digest, b);
}

Formula Formulas::Decide(AtomId atom, Formula low, Formula high) {
  if (low == high) return low;
  if (decisions_.size() >= kMaxDecisions) {
    Refuse(ErrorKind::kTooLarge,
           "the conditions under which this graph's tensors are live need more than {} decision "
           "nodes; prune the graph to the part in question, and ask again",
           kMaxDecisions);
  }
  const Atom tested = atoms_[atom];
  const Decision no = decisions_[low];
  const Decision yes = decisions_[high];
  return decisions_.Intern(
      {Mix(tested.digest, DigestOf(low), DigestOf(high)), atom, low, high,
       static_cast<std::uint16_t>(std::max(no.height, yes.height) + 1),
       static_cast<std::uint16_t>(tested.approximate | no.approximate | yes.approximate)});
}

// Once the budget of steps is spent, this returns at once, with a meaningless result.
Formula Formulas::Apply(Operands operands) {
  auto& [condition, then, otherwise] = operands;
  if (condition <= kTrue) return condition == kTrue ? then : otherwise;
  if (then == condition) then = kTrue;
  if (otherwise == condition) otherwise = kFalse;
  if (then == otherwise) return then;
  if (then == kTrue && otherwise == kFalse) return condition;
  if (steps_ > kFewSteps) {
    if (const auto found = partial_.find(operands); found != partial_.end()) return found->second;
  }
  if (++steps_ > kMaxSteps) return kFalse;

  AtomId top = AtomId::kNone;
  for (const Formula f : operands) {
    if (IsAbove(decisions_[f].atom, top)) top = decisions_[f].atom;
  }
  Operands lows = operands;
  Operands highs = operands;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Decision decision = decisions_[operands[i]];
    if (decision.atom == top) std::tie(lows[i], highs[i]) = std::tie(decision.low, decision.high);
  }
  const Formula low = Apply(lows);
  const Formula high = Apply(highs);
  if (steps_ > kMaxSteps) return kFalse;
  const Formula result = Decide(top, low, high);
  if (steps_ > kFewSteps) partial_.emplace(operands, result);
  return result;
}

Formula Formulas::ApplyAfresh(const Operands& operands) {
  if (steps_ > kFewSteps) partial_ = Results();
  steps_ = 0;
  return Apply(operands);
}

Formula Formulas::Wrap(Formula f) {
  // Formulas up to this height are so small that combining three never exceeds the budget.
  constexpr std::uint16_t kSmallHeight = 4;
  if (decisions_[f].height <= kSmallHeight) return f;
  return Variable(Intern({.digest = Mix(AtomKind::kOpaque, DigestOf(f)),
                          .subject = static_cast<std::uint32_t>(f),
                          .frame = atoms_[decisions_[f].atom].frame,
                          .kind = AtomKind::kOpaque,
                          .approximate = 1}));
}

Formula Formulas::Choose(Formula condition, Formula then, Formula otherwise) {
  constexpr std::size_t kMaxRecent = 1 << 14;
  const Operands operands = {condition, then, otherwise};
  if (!recent_.empty()) {
    if (const auto found = recent_.find(operands); found != recent_.end()) return found->second;
  }
  Formula result = ApplyAfresh(operands);
  const bool costly = steps_ > kFewSteps;
  if (steps_ > kMaxSteps || decisions_[result].height > kMaxHeight) {
    result = ApplyAfresh({Wrap(condition), Wrap(then), Wrap(otherwise)});
  }
  // Unwraps a lone opaque atom, so that merging the two sides of a Switch gives back the formula
  // that went in, however large.
  if (const Decision top = decisions_[result]; top.approximate != 0 && top.low == kFalse &&
                                               top.high == kTrue &&
                                               atoms_[top.atom].kind == AtomKind::kOpaque) {
    result = atoms_[top.atom].formula();
  }
  if (costly) {
    if (recent_.size() >= kMaxRecent) recent_.clear();
    recent_.emplace(operands, result);
  }
  return result;
}

// An operand whose atoms lie above all of the result so far is joined to it in a few steps.
void Formulas::SortBottomUp(std::vector<Formula>& operands) const {
  std::ranges::sort(operands, [&](Formula a, Formula b) {
    const AtomId top_a = decisions_[a].atom;
    const AtomId top_b = decisions_[b].atom;
    return top_a == top_b ? DigestOf(a) < DigestOf(b) : IsAbove(top_b, top_a);
  });
  operands.erase(std::unique(operands.begin(), operands.end()), operands.end());
}

Formula Formulas::All(std::vector<Formula>& operands) {
  SortBottomUp(operands);
  Formula result = kTrue;
  for (const Formula f : operands) result = And(result, f);
  return result;
}

Formula Formulas::Any(std::vector<Formula>& operands) {
  SortBottomUp(operands);
  Formula result = kFalse;
  for (const Formula f : operands) result = Or(result, f);
  return result;
}

Formula Formulas::Restrict(Formula f, AtomId atom, bool value) {
  const Decision top = decisions_[f];
  if (top.atom == atom) return value ? top.high : top.low;
  if (IsAbove(atom, top.atom)) return f;
  return Substitute(f, atoms_[atom].depth, [&](AtomId other) {
    return other != atom ? Variable(other) : value ? kTrue : kFalse;
  });
}

std::vector<AtomId> Formulas::Support(Formula f, std::uint32_t depth, AtomKind kind) {
  std::vector<AtomId> support;
  Substitute(f, depth, [&](AtomId atom) {
    if (atoms_[atom].kind == kind) support.push_back(atom);
    return kFalse;
  });
  std::ranges::sort(support, [&](AtomId a, AtomId b) { return IsAbove(a, b); });
  support.erase(std::unique(support.begin(), support.end()), support.end());
  return support;
}

void Formulas::Clear() {
  decisions_.Clear();
  atoms_.Clear();
  frames_.Clear();
  recent_ = Results();
}

void Formulas::Save(SnapshotWriter& writer) const {
  decisions_.Save(writer, kDecisions);
  atoms_.Save(writer, kAtoms);
  frames_.Save(writer, kFrames);
}

bool Formulas::Restore(SnapshotReader& reader) {
  const bool whole = decisions_.Restore(reader, kDecisions) && atoms_.Restore(reader, kAtoms) &&
                     frames_.Restore(reader, kFrames);
  if (!whole) Clear();
  return whole;
}

}  // namespace phasor::deadness
