#include "protocol/client/text_decoder.h"

#include <boost/locale/utf.hpp>
#include <iterator>
#include <utility>

namespace phasor::client {
namespace {

namespace utf = boost::locale::utf;

/// No UTF-8 text has this byte.
constexpr char kInvalid = '\xFF';

}  // namespace

void TextDecoder::Append(std::string_view piece, std::string& out) {
  if (encoding_ == Encoding::kUtf8) return AppendLines(piece, out);
  pending_ += piece;
  if (encoding_ == Encoding::kUnknown) {
    if (!piece.empty() && (pending_ == "\xFF" || pending_ == "\xFE")) return;
    encoding_ = pending_.starts_with("\xFF\xFE")   ? Encoding::kUtf16Little
                : pending_.starts_with("\xFE\xFF") ? Encoding::kUtf16Big
                                                   : Encoding::kUtf8;
    if (encoding_ == Encoding::kUtf8) return AppendLines(std::exchange(pending_, {}), out);
    pending_.erase(0, 2);
  }
  AppendLines(TakeUtf16(), out);
  if (piece.empty() && !std::exchange(pending_, {}).empty()) out += kInvalid;
}

std::string TextDecoder::TakeUtf16() {
  const std::size_t high = encoding_ == Encoding::kUtf16Big ? 0 : 1;
  std::u16string units;
  for (std::size_t i = 0; i + 1 < pending_.size(); i += 2) {
    units += static_cast<char16_t>(static_cast<std::uint8_t>(pending_[i + high]) << 8 |
                                   static_cast<std::uint8_t>(pending_[i + 1 - high]));
  }
  std::string text;
  auto taken = units.begin();
  for (auto next = taken;; taken = next) {
    const utf::code_point character = utf::utf_traits<char16_t>::decode(next, units.end());
    if (character == utf::incomplete) break;
    if (character == utf::illegal) {
      text += kInvalid;
      next = taken + 1;
    } else {
      utf::utf_traits<char>::encode(character, std::back_inserter(text));
    }
  }
  pending_.erase(0, 2 * (taken - units.begin()));
  return text;
}

void TextDecoder::AppendLines(std::string_view text, std::string& out) {
  while (!text.empty()) {
    if (std::exchange(after_carriage_return_, false) && text.front() == '\n') text.remove_prefix(1);
    const std::size_t end = text.find('\r');
    out += text.substr(0, end);
    if (end == std::string_view::npos) return;
    out += '\n';
    after_carriage_return_ = true;
    text.remove_prefix(end + 1);
  }
}

}  // namespace phasor::client
