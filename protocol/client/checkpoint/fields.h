// Protobuf's binary form, one field at a time.
#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <string_view>

namespace phasor::client {

struct ProtoField {
  std::uint32_t number = 0;
  /// Of a varint or fixed32 field; otherwise 0.
  std::uint64_t value = 0;
  /// Of a length-delimited field; otherwise empty.
  std::string_view bytes;
  /// All of the field, from its tag on.
  std::string_view raw;
};

/// Throws protozero::exception.
template <typename Visit>
void ForEachField(std::string_view message, const Visit& visit) {
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    ProtoField field = {.number = reader.tag()};
    switch (reader.wire_type()) {
      case protozero::pbf_wire_type::varint:
        field.value = reader.get_uint64();
        break;
      case protozero::pbf_wire_type::fixed32:
        field.value = reader.get_fixed32();
        break;
      case protozero::pbf_wire_type::length_delimited: {
        const protozero::data_view view = reader.get_view();
        field.bytes = {view.data(), view.size()};
        break;
      }
      default:
        reader.skip();
    }
    field.raw = message.substr(0, message.size() - reader.length());
    message.remove_prefix(field.raw.size());
    visit(field);
  }
}

/// The last field of that number, which is the one that counts. An absent one is 0 and empty.
inline ProtoField FindField(std::string_view message, std::uint32_t number) {
  ProtoField found;
  ForEachField(message, [&](const ProtoField& field) {
    if (field.number == number) found = field;
  });
  return found;
}

/// The tag and length that go before this many bytes.
inline std::string FieldHead(std::uint32_t number, std::uint64_t size) {
  std::string head;
  protozero::add_varint_to_buffer(&head, (number << 3) | 2);
  protozero::add_varint_to_buffer(&head, size);
  return head;
}

inline std::string BytesField(std::uint32_t number, std::string_view bytes) {
  return FieldHead(number, bytes.size()).append(bytes);
}

inline std::string NumberField(std::uint32_t number, std::uint64_t value) {
  std::string field;
  protozero::add_varint_to_buffer(&field, number << 3);
  protozero::add_varint_to_buffer(&field, value);
  return field;
}

}  // namespace phasor::client
