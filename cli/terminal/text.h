// Text that is safe to show. All output passes through it, so no name can drive the terminal.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace phasor::cli {

class Text {
 public:
  Text() = default;
  /// Control characters and bytes that are not UTF-8 become visible escapes, such as \x1b.
  template <std::convertible_to<std::string_view> String>
  Text(const String& raw) {
    Append(raw);
  }

  Text& operator+=(const Text& more);
  friend Text operator+(Text left, const Text& right) { return std::move(left += right); }

  /// `style` is an ANSI graphics code.
  Text Styled(std::string_view style) const;

  const std::string& Render(bool colour) const {
    return colour && !styled_.empty() ? styled_ : plain_;
  }
  /// In terminal columns.
  std::size_t width() const { return width_; }
  bool empty() const { return plain_.empty(); }

 private:
  void Append(std::string_view raw);

  std::string plain_;
  /// Empty while no part has a style.
  std::string styled_;
  std::size_t width_ = 0;
};

inline Text Bold(const Text& text) { return text.Styled("1"); }
inline Text Dim(const Text& text) { return text.Styled("2"); }
inline Text Red(const Text& text) { return text.Styled("31"); }
inline Text Green(const Text& text) { return text.Styled("32"); }
inline Text Yellow(const Text& text) { return text.Styled("33"); }
inline Text Cyan(const Text& text) { return text.Styled("36"); }

/// "1,024".
std::string Grouped(std::uint64_t number);
/// "1 node", "1,024 nodes". The plural adds an s unless it is given.
std::string Count(std::uint64_t number, std::string_view noun, std::string_view plural = "");
/// "1.5 MB".
std::string ByteSize(std::uint64_t bytes);

/// Escapes the control characters that JSON allows unescaped, without changing the value. Bytes
/// that are not UTF-8 become U+FFFD.
std::string PrintableJson(std::string json);

}  // namespace phasor::cli
