#include "text/words.h"

#include <algorithm>
#include <cctype>
#include <format>

namespace phasor {
namespace {

char Lower(char letter) {
  return static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
}

/// Letters to add, drop, change or swap with a neighbour, ignoring case.
std::size_t TypingDistance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      const std::size_t change = Lower(a[i - 1]) == Lower(b[j - 1]) ? 0 : 1;
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find(separator));
    if (!piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return pieces;
}

std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

std::string DidYouMean(std::string_view typed, std::span<const std::string_view> known,
                       std::string_view otherwise) {
  std::string_view best;
  std::size_t best_distance = std::clamp<std::size_t>(typed.size() / 3, 1, 3) + 1;
  for (const std::string_view word : known) {
    if (typed.size() > 2 * word.size()) continue;
    const bool abbreviated = typed.size() > 3 && word.starts_with(typed);
    const std::size_t distance = abbreviated ? 1 : TypingDistance(typed, word);
    if (distance < best_distance) {
      best = word;
      best_distance = distance;
    }
  }
  return best.empty() ? std::string(otherwise) : std::format("; did you mean '{}'?", best);
}

std::string SeparateWords(std::string_view camel_case, char separator) {
  std::string words;
  for (const char letter : camel_case) {
    if (Lower(letter) != letter) words += separator;
    words += Lower(letter);
  }
  return words;
}

}  // namespace phasor
