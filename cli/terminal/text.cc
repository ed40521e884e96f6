#include "cli/terminal/text.h"

#include <algorithm>
#include <boost/nowide/utf/utf.hpp>
#include <format>

namespace phasor::cli {
namespace {

namespace utf = boost::nowide::utf;

// Without an early exit, the compiler can look at many bytes at once.
bool IsPlainAscii(std::string_view text) {
  std::uint8_t unusual = 0;
  for (const unsigned char c : text) unusual |= (c < ' ') | (c > '~');
  return unusual == 0;
}

bool Within(char32_t point, char32_t first, char32_t last) {
  return point >= first && point <= last;
}

/// The line separators and the marks that reverse the direction of text count too.
bool IsControl(char32_t point) {
  return point < 0x20 || Within(point, 0x7f, 0x9f) || Within(point, 0x2028, 0x202e) ||
         Within(point, 0x2066, 0x2069);
}

/// Knows the main blocks only; wcwidth() would need a locale to be loaded at each start.
std::size_t Columns(char32_t point) {
  if (Within(point, 0x300, 0x36f) || Within(point, 0x200b, 0x200f)) return 0;
  const bool wide = Within(point, 0x2e80, 0xa4cf) || Within(point, 0xac00, 0xd7a3) ||
                    Within(point, 0xff00, 0xff60) || Within(point, 0x1f300, 0x1faff);
  return wide ? 2 : 1;
}

/// Calls visit(code point, its bytes). A byte that is not UTF-8 comes alone, as utf::illegal.
template <typename Visit>
void ForEachCharacter(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    auto end = text.begin();
    const utf::code_point point = utf::utf_traits<char>::decode(end, text.end());
    const bool valid = utf::is_valid_codepoint(point);
    const std::size_t length = valid ? end - text.begin() : 1;
    visit(valid ? point : utf::illegal, text.substr(0, length));
    text.remove_prefix(length);
  }
}

}  // namespace

void Text::Append(std::string_view raw) {
  if (IsPlainAscii(raw)) {
    plain_ += raw;
    width_ += raw.size();
    return;
  }
  ForEachCharacter(raw, [this](utf::code_point point, std::string_view bytes) {
    if (point != utf::illegal && !IsControl(point)) {
      plain_ += bytes;
      width_ += Columns(point);
      return;
    }
    const std::string escape =
        bytes.size() == 1 ? std::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()))
                          : std::format("\\u{:04x}", point);
    plain_ += escape;
    width_ += escape.size();
  });
}

Text& Text::operator+=(const Text& more) {
  if (styled_.empty() && !more.styled_.empty()) styled_ = plain_;
  if (!styled_.empty() || !more.styled_.empty()) styled_ += more.Render(true);
  plain_ += more.plain_;
  width_ += more.width_;
  return *this;
}

Text Text::Styled(std::string_view style) const {
  Text result = *this;
  result.styled_ = std::format("\x1b[{}m{}\x1b[0m", style, Render(true));
  return result;
}

std::string Grouped(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string Count(std::uint64_t number, std::string_view noun, std::string_view plural) {
  if (number == 1) return std::format("1 {}", noun);
  if (plural.empty()) return std::format("{} {}s", Grouped(number), noun);
  return std::format("{} {}", Grouped(number), plural);
}

std::string ByteSize(std::uint64_t bytes) {
  if (bytes < 1000) return Count(bytes, "byte");
  double size = static_cast<double>(bytes) / 1000;
  for (const char* unit : {"kB", "MB", "GB"}) {
    if (size < 1000) return std::format("{:.1f} {}", size, unit);
    size /= 1000;
  }
  return std::format("{:.1f} TB", size);
}

std::string PrintableJson(std::string json) {
  if (IsPlainAscii(json)) return json;
  std::string safe;
  ForEachCharacter(json, [&safe](utf::code_point point, std::string_view bytes) {
    if (point == utf::illegal) {
      safe += "\\ufffd";
    } else if (IsControl(point)) {
      safe += std::format("\\u{:04x}", point);
    } else {
      safe += bytes;
    }
  });
  return safe;
}

}  // namespace phasor::cli
