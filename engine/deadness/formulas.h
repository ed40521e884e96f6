// Boolean functions of atoms, as reduced ordered binary decision diagrams.
//
// Each operation has a budget. Past it, large operands are wrapped in kOpaque atoms: the result is
// still true to its meaning, but may differ from an equivalent formula. Whether that happens
// depends on the operands alone, never on what was computed before.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <vector>

#include "engine/deadness/atoms.h"

namespace phasor::deadness {

class Formulas {
 public:
  /// The most steps in one operation.
  static constexpr std::uint32_t kMaxSteps = 8192;
  /// The most atoms on one path through a formula. It bounds every recursion here.
  static constexpr std::uint32_t kMaxHeight = 1024;
  /// Past this many decisions in all, operations throw a `too-large` Refusal.
  static constexpr std::size_t kMaxDecisions = std::size_t{1} << 25;

  /// "If `atom` then `high`, else `low`". All zero for the two constants.
  struct Decision {
    std::uint64_t digest;
    AtomId atom;
    Formula low;
    Formula high;
    std::uint16_t height;
    /// Nonzero if some atom in the formula is approximate.
    std::uint16_t approximate;

    bool operator==(const Decision&) const = default;
  };

  Decision operator[](Formula f) const { return decisions_[f]; }
  Atom operator[](AtomId id) const { return atoms_[id]; }
  Frame operator[](FrameId id) const { return frames_[id]; }
  std::uint64_t DigestOf(Formula f) const { return f == Formula::kTrue ? 1 : decisions_[f].digest; }

  FrameId Inside(FrameId parent, std::uint64_t name);
  /// Finds or adds the atom, after setting its `depth` from its frame.
  AtomId Intern(Atom atom);
  Formula Variable(AtomId atom) { return Decide(atom, Formula::kFalse, Formula::kTrue); }

  Formula Choose(Formula condition, Formula then, Formula otherwise);
  Formula Not(Formula f) { return Choose(f, Formula::kFalse, Formula::kTrue); }
  Formula And(Formula a, Formula b) { return Choose(a, b, Formula::kFalse); }
  Formula Or(Formula a, Formula b) { return Choose(a, Formula::kTrue, b); }
  /// These reorder the operands, and their results do not depend on the order given.
  Formula All(std::vector<Formula>& operands);
  Formula Any(std::vector<Formula>& operands);
  /// Past the budget it may return a wrong false, but never a wrong true.
  bool Implies(Formula a, Formula b) { return Choose(a, b, Formula::kTrue) == Formula::kTrue; }
  Formula Restrict(Formula f, AtomId atom, bool value);

  /// True if `f` has an atom of a frame this deep, or deeper. Such atoms are tested first.
  bool Reaches(Formula f, std::uint32_t depth) const {
    return f > Formula::kTrue && atoms_[decisions_[f].atom].depth >= depth;
  }
  /// The atoms of `f` that have this kind and at least this depth, in the order of testing.
  std::vector<AtomId> Support(Formula f, std::uint32_t depth, AtomKind kind);

  /// Substitutes `replace(atom)` for each atom of at least this depth, and `rest(g)` for each
  /// subformula `g` that has no such atom.
  template <typename Replace, typename Rest>
  Formula Rewrite(Formula f, std::uint32_t depth, const Replace& replace, const Rest& rest);
  template <typename Replace>
  Formula Substitute(Formula f, std::uint32_t depth, const Replace& replace) {
    return Rewrite(f, depth, replace, [](Formula rest) { return rest; });
  }

  /// The number of decisions, atoms and frames stored.
  std::size_t size() const { return decisions_.size() + atoms_.size() + frames_.size(); }
  std::size_t bytes() const { return decisions_.bytes() + atoms_.bytes() + frames_.bytes(); }
  void Clear();
  void Save(SnapshotWriter& writer) const;
  /// False, leaving it empty, if a section cannot be read.
  [[nodiscard]] bool Restore(SnapshotReader& reader);

 private:
  using Operands = std::array<Formula, 3>;
  using Results = boost::unordered_flat_map<Operands, Formula>;

  /// Most operations end within this many steps, and are quicker without a table of results.
  static constexpr std::uint32_t kFewSteps = 16;

  bool IsAbove(AtomId a, AtomId b) const;
  Formula Decide(AtomId atom, Formula low, Formula high);
  Formula Apply(Operands operands);
  Formula ApplyAfresh(const Operands& operands);
  Formula Wrap(Formula f);
  void SortBottomUp(std::vector<Formula>& operands) const;

  Table<Decision, Formula, 2> decisions_;
  Atoms atoms_;
  Frames frames_;

  /// The step count and partial results of the operation in progress.
  std::uint32_t steps_ = 0;
  Results partial_;
  /// Cached results of costly operations.
  Results recent_;
};

template <typename Replace, typename Rest>
Formula Formulas::Rewrite(Formula f, std::uint32_t depth, const Replace& replace,
                          const Rest& rest) {
  boost::unordered_flat_map<Formula, Formula> done;
  std::uint32_t steps = 0;
  const auto visit = [&](const auto& self, Formula g) -> Formula {
    if (!Reaches(g, depth)) return rest(g);
    if (const auto found = done.find(g); found != done.end()) return found->second;
    const Decision decision = decisions_[g];
    const Formula low = self(self, decision.low);
    const Formula high = self(self, decision.high);
    const Formula result = Choose(replace(decision.atom), high, low);
    if (++steps > kFewSteps) done.emplace(g, result);
    return result;
  };
  return visit(visit, f);
}

}  // namespace phasor::deadness
