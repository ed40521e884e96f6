#include "engine/tensorflow/wire.h"

#include <boost/locale/utf.hpp>
#include <protozero/exception.hpp>

namespace phasor::tf::wire {

Malformed::Malformed(const char* where, const char* problem)
    : Refusal({ErrorKind::kBadFile,
               std::format("the data is damaged: {}; save or copy it again", problem)}),
      where_(where),
      problem_(problem) {}

LongVarint ReadLongVarint(std::string_view bytes) {
  // Nearly all are lengths under 16 KiB.
  if (bytes.size() >= 2 && static_cast<std::uint8_t>(bytes[0]) >= 0x80 &&
      static_cast<std::uint8_t>(bytes[1]) < 0x80) {
    const std::uint64_t high = static_cast<std::uint8_t>(bytes[1]);
    return {high << 7 | (static_cast<std::uint8_t>(bytes[0]) & 0x7fU), 2, Step::kField};
  }
  const char* next = bytes.data();
  try {
    const std::uint64_t value = protozero::decode_varint(&next, next + bytes.size());
    return {value, static_cast<std::uint8_t>(next - bytes.data()), Step::kField};
  } catch (const protozero::end_of_buffer_exception&) {
    return {0, 0, Step::kTruncated};
  } catch (const protozero::varint_too_long_exception&) {
    return {0, 0, Step::kInvalid};
  }
}

void ThrowMalformed(const char* where, Step step) {
  throw Malformed(where, step == Step::kTruncated ? "a field is longer than what holds it"
                                                  : "some bytes are not a protobuf field");
}

std::optional<std::string_view> FindBytes(std::string_view message, std::uint32_t number) {
  for (const Field& field : Fields(message)) {
    if (field.IsBytes(number)) return field.bytes;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> FindVarint(std::string_view message, std::uint32_t number) {
  for (const Field& field : Fields(message)) {
    if (field.IsVarint(number)) return field.varint;
  }
  return std::nullopt;
}

std::size_t Utf8Length(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const auto* next = text.begin(); next != text.end();) {
    const std::size_t length = next - text.begin();
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.end()))) return length;
  }
  return text.size();
}

}  // namespace phasor::tf::wire
