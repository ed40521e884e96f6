#include "engine/base/wording.h"

#include <algorithm>
#include <format>
#include <utility>

#include "text/format.h"

namespace phasor {
namespace {

constexpr std::size_t kPathEnds = 10;
constexpr std::size_t kLongestCompared = 256;

/// A missing or wrong letter is looked for only this near the end of a name.
constexpr std::size_t kMostPlacesTried = 48;
constexpr std::string_view kCommonLetters = "abcdefghijklmnopqrstuvwxyz0123456789_/";

char LowerAscii(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
char OtherCase(char c) {
  return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : LowerAscii(c);
}

/// Whether Levenshtein's distance, ignoring case, is at most `edits`, which must be small.
bool IsWithin(std::string_view a, std::string_view b, std::size_t edits) {
  if (std::max(a.size(), b.size()) - std::min(a.size(), b.size()) > edits) return false;
  while (!a.empty() && !b.empty() && LowerAscii(a.front()) == LowerAscii(b.front())) {
    a.remove_prefix(1);
    b.remove_prefix(1);
  }
  if (a.empty() || b.empty()) return true;
  return edits > 0 && (IsWithin(a.substr(1), b.substr(1), edits - 1) ||
                       IsWithin(a.substr(1), b, edits - 1) || IsWithin(a, b.substr(1), edits - 1));
}

}  // namespace

std::string JoinPath(std::span<const std::string> names) {
  if (names.size() <= 3 * kPathEnds) return Join(names, " -> ");
  return std::format("{} -> ({} more) -> {}", Join(names.first(kPathEnds), " -> "),
                     names.size() - 2 * kPathEnds, Join(names.last(kPathEnds), " -> "));
}

Suggester::Suggester(std::string_view typed)
    : typed_(typed), limit_(std::min<std::size_t>(typed.size() / 4 + 2, 4)) {
  if (typed.size() < 2 || typed.size() > kLongestCompared) limit_ = 0;
  if (typed.size() == 4 || typed.size() == 3) limit_ = 3;  // Two letters swapped.
}

void Suggester::ConsiderTypos(const std::function<std::string_view(std::string_view)>& find) {
  if (limit_ == 0) return;
  std::string variant;
  const auto splice = [&](std::size_t at, std::size_t count, std::string_view letters) {
    variant.assign(typed_).replace(at, count, letters);
    if (const std::string_view name = find(variant); !name.empty()) Consider(name);
  };
  const std::size_t size = typed_.size();
  for (std::size_t at = 0; at < size; ++at) {
    splice(at, 1, "");
    splice(at, 1, std::string{OtherCase(typed_[at])});
    if (at + 1 < size) splice(at, 2, std::string{typed_[at + 1], typed_[at]});
    // Tries the name without a suffix such as `_1`, which TensorFlow adds to make names unique.
    if (size - at <= 3) splice(at, size - at, "");
  }
  splice(size, 0, "_1");
  for (std::size_t back = 0; back <= std::min(size, kMostPlacesTried) && !found(); ++back) {
    for (const char& letter : kCommonLetters) {
      splice(size - back, 0, {&letter, 1});
      if (back > 0) splice(size - back, 1, {&letter, 1});
    }
  }
}

void Suggester::Consider(std::string_view name) {
  for (std::size_t below = std::min({limit_, name.size(), typed_.size()});
       below > 0 && IsWithin(typed_, name, below - 1);) {
    limit_ = --below;
    best_ = name;
  }
  // People often leave out a name's scope.
  if (best_.empty() && name.size() > typed_.size() && name.ends_with(typed_) &&
      name[name.size() - typed_.size() - 1] == '/') {
    best_ = name;
  }
}

std::string Suggester::Hint(std::string_view otherwise) const {
  return best_.empty() ? std::string(otherwise) : std::format("; did you mean '{}'?", best_);
}

}  // namespace phasor
