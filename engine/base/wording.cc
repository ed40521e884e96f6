#include "engine/base/wording.h"

#include <algorithm>
#include <cctype>
#include <format>
#include <numeric>

#include "text/format.h"

namespace phasor {
namespace {

constexpr std::size_t kPathEnds = 10;
constexpr std::size_t kLongestCompared = 256;

bool SameLetter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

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

// Levenshtein's distance, ignoring case, and given up once it reaches the limit.
std::size_t Suggester::Distance(std::string_view name) {
  const auto shared = std::ranges::mismatch(typed_, name).in1 - typed_.begin();
  const std::string_view typed = typed_.substr(shared);
  name.remove_prefix(shared);
  row_.resize(typed.size() + 1);
  std::iota(row_.begin(), row_.end(), 0);
  for (const char letter : name) {
    std::size_t diagonal = row_[0]++;
    std::size_t least = row_[0];
    for (std::size_t i = 1; i < row_.size(); ++i) {
      const std::size_t substituted = diagonal + (SameLetter(letter, typed[i - 1]) ? 0 : 1);
      diagonal = row_[i];
      row_[i] = std::min({substituted, row_[i] + 1, row_[i - 1] + 1});
      least = std::min(least, row_[i]);
    }
    if (least >= limit_) return limit_;
  }
  return row_.back();
}

void Suggester::Consider(std::string_view name) {
  const auto [shorter, longer] = std::minmax({name.size(), typed_.size()});
  if (longer - shorter < limit_) {
    if (const std::size_t distance = Distance(name); distance < std::min(limit_, shorter)) {
      limit_ = distance;
      best_ = name;
    }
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
