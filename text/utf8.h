// Cutting UTF-8 text.
#pragma once

#include <cstddef>
#include <string_view>

namespace phasor {

/// The longest start of `text` that has at most `most` bytes and does not end inside a character.
constexpr std::string_view Utf8Prefix(std::string_view text, std::size_t most) {
  if (text.size() <= most) return text;
  for (int step = 0; step < 3 && most > 0 && (text[most] & 0xC0) == 0x80; ++step) --most;
  return text.substr(0, most);
}

}  // namespace phasor
