#include "text/format.h"

#include <array>
#include <charconv>
#include <cmath>

#ifdef PHASOR_FORMAT_INTERPRETER
template PHASOR_FORMAT_INTERPRETER;
#endif

namespace phasor {
namespace {

template <typename Real>
std::string ShortestText(Real number) {
  const Real size = std::abs(number);
  const bool plain = size == 0 || (size >= Real(1e-4) && size < Real(1e16));
  std::array<char, 32> text{};
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number, format).ptr};
}

}  // namespace

std::string HexText(std::span<const std::uint8_t> bytes) {
  std::string text;
  for (const std::uint8_t byte : bytes) text += std::format("{:02x}", byte);
  return text;
}

std::string NumberText(double number) { return ShortestText(number); }
std::string NumberText(float number) { return ShortestText(number); }

}  // namespace phasor
