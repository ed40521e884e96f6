// The layout of each message in data/*.proto, in a form that is quick to build and to consult.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/tensorflow/text_forms.h"
#include "engine/tensorflow/wire.h"

namespace phasor::tf {

struct MessageType;

struct EnumValue {
  std::string_view name;
  std::int32_t number = 0;
};

struct FieldType {
  /// Types that are encoded alike share a kind: an enum is a kInt32, and a float a kFixed32.
  enum class Kind : std::uint8_t {
    kBool,
    kInt32,
    kUint32,
    kVarint64,
    kFixed32,
    kFixed64,
    kBytes,
    kString,
    kMessage,
  };

  std::string_view name;
  Kind kind = Kind::kBytes;
  /// The wire type of one value. `unknown` marks a number that the message does not use.
  wire::Type wire_type = wire::Type::unknown;
  bool repeated = false;
  /// Written even when zero or empty.
  bool has_presence = false;
  /// The one bit that stands for the field's oneof, or 0.
  std::uint32_t oneof = 0;
  const MessageType* message = nullptr;
  /// Set for an enum field.
  const std::vector<EnumValue>* values = nullptr;

  bool IsPacked() const { return repeated && wire_type != wire::Type::length_delimited; }
};

struct MessageType {
  /// With its package: "tensorflow.NodeDef".
  std::string_view name;
  bool is_map_entry = false;
  /// Indexed by field number.
  std::vector<FieldType> fields;

  /// Null for what protobuf keeps as an unknown field: another number, or another wire type.
  const FieldType* Find(const wire::Field& field) const {
    if (field.number >= fields.size()) return nullptr;
    const FieldType& type = fields[field.number];
    const bool packed = type.IsPacked() && field.type == wire::Type::length_delimited;
    return packed || field.type == type.wire_type ? &type : nullptr;
  }
};

/// Safe from any thread.
const MessageType& TypeOf(Message message);

}  // namespace phasor::tf
