// Turns text as editors and shells save it into UTF-8 whose lines end in LF.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace phasor::client {

/// Takes UTF-8, or UTF-16 after a byte-order mark, with LF, CRLF or CR line ends. The input may be
/// cut into pieces anywhere, and no line waits for the next piece. What is not valid in the input
/// is not valid in the output either.
class TextDecoder {
 public:
  /// An empty piece ends the input.
  void Append(std::string_view piece, std::string& out);

 private:
  enum class Encoding : std::uint8_t { kUnknown, kUtf8, kUtf16Little, kUtf16Big };

  std::string TakeUtf16();
  void AppendLines(std::string_view text, std::string& out);

  Encoding encoding_ = Encoding::kUnknown;
  /// The bytes of a character that the next piece will complete.
  std::string pending_;
  bool after_carriage_return_ = false;
};

}  // namespace phasor::client
