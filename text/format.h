// Lists and numbers as text, where std::format alone does not give the wanted form.
#pragma once

#include <cstdint>
#include <format>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace phasor {

template <typename Items>
std::string Join(const Items& items, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    std::format_to(std::back_inserter(text), "{}{}", std::exchange(before, separator), item);
  }
  return text;
}

/// Two lower-case digits for each byte.
std::string HexText(std::span<const std::uint8_t> bytes);

/// The fewest digits that read back as `number`, with an exponent only below 1e-4 or from 1e16 on.
/// Stored keys hash this text, so it must not change. std::format would give 1e+05 for 100000.
std::string NumberText(double number);
std::string NumberText(float number);

}  // namespace phasor
