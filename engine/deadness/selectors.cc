#include "engine/deadness/selectors.h"

#include <algorithm>
#include <charconv>

namespace phasor::deadness {
namespace {

// Only names can order atoms in the same way whatever the edit history. Scope depth and then the
// last number put the selectors of inner and later conditionals on top, where adding one costs a
// single step, and keep p_7 next to q_7.
std::uint32_t RankOf(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789";
  constexpr std::uint32_t kNumberBits = 24;
  const std::uint32_t scopes = std::min<std::ptrdiff_t>(std::ranges::count(name, '/'), 254);
  name = name.substr(0, name.find_last_of(kDigits) + 1);
  name.remove_prefix(name.find_last_not_of(kDigits) + 1);
  std::uint32_t number = 0;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return scopes << kNumberBits | std::min(number, (1U << kNumberBits) - 1);
}

}  // namespace

AtomId Selectors::Named(AtomKind kind, Endpoint tensor, FrameId frame) {
  const std::string_view name = graph_.Name(tensor.vertex);
  return formulas_.Intern({.digest = Hash64(name, Mix(kind, tensor.port)),
                           .rank = RankOf(name),
                           .subject = static_cast<std::uint32_t>(tensor.vertex),
                           .port = tensor.port,
                           .frame = frame,
                           .kind = kind});
}

AtomId Selectors::Number(std::int32_t number) {
  return formulas_.Intern({.digest = Mix(AtomKind::kNumber, number), .number = number});
}

Formula Selectors::IsTrue(AtomId selector) {
  const Atom atom = formulas_[selector];
  if (atom.kind != AtomKind::kNumber) return formulas_.Variable(selector);
  return atom.number != 0 ? Formula::kTrue : Formula::kFalse;
}

Formula Selectors::Case(AtomId selector, AtomKind kind, std::int32_t number) {
  Atom atom = formulas_[selector];
  // Consecutive digests keep one selector's cases together, and in order.
  atom.digest += 2 * static_cast<std::uint64_t>(number) + (kind == AtomKind::kCase ? 1 : 2);
  atom.kind = kind;
  atom.number = number;
  atom.approximate = number >= kMaxCases ? 1 : 0;
  return formulas_.Variable(formulas_.Intern(atom));
}

Formula Selectors::Takes(AtomId selector, std::int32_t port, std::int32_t outputs) {
  const std::int32_t last = outputs - 1;
  port = std::min(port, last);
  if (const Atom atom = formulas_[selector]; atom.kind == AtomKind::kNumber) {
    const std::int32_t taken = atom.number < 0 ? last : std::min(atom.number, last);
    return port == taken ? Formula::kTrue : Formula::kFalse;
  }
  if (port >= kMaxCases) {
    return Case(selector, port == last ? AtomKind::kDefault : AtomKind::kCase, port);
  }
  std::vector<Formula>& none_below = none_below_[selector];
  if (none_below.empty()) none_below.push_back(Formula::kTrue);
  for (std::int32_t number = none_below.size() - 1; number < port; ++number) {
    const Formula equal = Case(selector, AtomKind::kCase, number);
    none_below.push_back(formulas_.Choose(equal, Formula::kFalse, none_below.back()));
  }
  if (port == last) return none_below[port];
  return formulas_.And(Case(selector, AtomKind::kCase, port), none_below[port]);
}

}  // namespace phasor::deadness
