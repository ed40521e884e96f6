#include "engine/tensorflow/schema.h"

#include <array>
#include <map>
#include <string>

#include "engine/tensorflow/embedded.h"

namespace phasor::tf {
namespace {

using Kind = FieldType::Kind;

// From protobuf's descriptor.proto. libprotobuf would take milliseconds to load the same facts.
// clang-format off
struct FileProto { enum : std::uint32_t { kPackage = 2, kMessage = 4, kEnum = 5 }; };
struct MessageProto {
  enum : std::uint32_t { kName = 1, kField = 2, kNested = 3, kEnum = 4, kOptions = 7 };
};
struct EnumProto { enum : std::uint32_t { kName = 1, kValue = 2 }; };
struct EnumValueProto { enum : std::uint32_t { kName = 1, kNumber = 2 }; };
struct FieldProto {
  enum : std::uint32_t { kName = 1, kNumber = 3, kLabel = 4, kType = 5, kTypeName = 6, kOneof = 9 };
};
enum class DeclaredType : std::uint8_t {
  kDouble = 1, kFloat, kInt64, kUint64, kInt32, kFixed64, kFixed32, kBool, kString, kGroup,
  kMessage, kBytes, kUint32, kEnum, kSfixed32, kSfixed64, kSint32, kSint64,
};
// clang-format on
constexpr std::uint32_t kMapEntryOption = 7;
constexpr std::uint64_t kRepeatedLabel = 3;

std::pair<Kind, wire::Type> Encoding(DeclaredType type) {
  using enum DeclaredType;
  switch (type) {
    case kBool:
      return {Kind::kBool, wire::Type::varint};
    case kInt32:
    case kEnum:
      return {Kind::kInt32, wire::Type::varint};
    case kUint32:
    case kSint32:
      return {Kind::kUint32, wire::Type::varint};
    case kInt64:
    case kUint64:
    case kSint64:
      return {Kind::kVarint64, wire::Type::varint};
    case kFloat:
    case kFixed32:
    case kSfixed32:
      return {Kind::kFixed32, wire::Type::fixed32};
    case kDouble:
    case kFixed64:
    case kSfixed64:
      return {Kind::kFixed64, wire::Type::fixed64};
    case kString:
      return {Kind::kString, wire::Type::length_delimited};
    case kMessage:
      return {Kind::kMessage, wire::Type::length_delimited};
    default:
      return {Kind::kBytes, wire::Type::length_delimited};
  }
}

class Schema {
 public:
  Schema() {
    for (const wire::Field& file : wire::Fields(EmbeddedDescriptors())) {
      const std::string_view package = wire::BytesOf(file.bytes, FileProto::kPackage);
      for (const wire::Field& field : wire::Fields(file.bytes)) {
        if (field.IsBytes(FileProto::kMessage)) AddMessage(package, field.bytes);
        if (field.IsBytes(FileProto::kEnum)) AddEnum(package, field.bytes);
      }
    }
  }

  const MessageType* At(const char* name) const { return &types_.at(name); }

 private:
  void AddMessage(std::string_view scope, std::string_view proto) {
    const std::string_view own_name = wire::BytesOf(proto, MessageProto::kName);
    auto& [name, type] = *types_.try_emplace(std::format("{}.{}", scope, own_name)).first;
    type.name = name;
    type.is_map_entry =
        wire::FindVarint(wire::BytesOf(proto, MessageProto::kOptions), kMapEntryOption) == 1;
    for (const wire::Field& field : wire::Fields(proto)) {
      if (field.IsBytes(MessageProto::kField)) AddField(field.bytes, type);
      if (field.IsBytes(MessageProto::kNested)) AddMessage(name, field.bytes);
      if (field.IsBytes(MessageProto::kEnum)) AddEnum(name, field.bytes);
    }
  }

  void AddEnum(std::string_view scope, std::string_view proto) {
    auto& values = enums_[std::format("{}.{}", scope, wire::BytesOf(proto, EnumProto::kName))];
    for (const wire::Field& field : wire::Fields(proto)) {
      if (!field.IsBytes(EnumProto::kValue)) continue;
      const auto number = wire::FindVarint(field.bytes, EnumValueProto::kNumber).value_or(0);
      values.push_back(
          {wire::BytesOf(field.bytes, EnumValueProto::kName), static_cast<std::int32_t>(number)});
    }
  }

  void AddField(std::string_view proto, MessageType& owner) {
    const std::uint64_t number = wire::FindVarint(proto, FieldProto::kNumber).value_or(0);
    if (number >= owner.fields.size()) owner.fields.resize(number + 1);
    FieldType& field = owner.fields[number];
    field.name = wire::BytesOf(proto, FieldProto::kName);
    std::tie(field.kind, field.wire_type) =
        Encoding(static_cast<DeclaredType>(wire::FindVarint(proto, FieldProto::kType).value_or(0)));
    field.repeated = wire::FindVarint(proto, FieldProto::kLabel) == kRepeatedLabel;
    // An `optional` field is described as a oneof of its own.
    if (const auto oneof = wire::FindVarint(proto, FieldProto::kOneof)) field.oneof = 1U << *oneof;
    if (const auto dotted_name = wire::FindBytes(proto, FieldProto::kTypeName)) {
      const std::string name(dotted_name->substr(1));
      if (field.kind == Kind::kMessage) {
        field.message = &types_[name];
      } else {
        field.values = &enums_[name];
      }
    }
    field.has_presence = field.oneof != 0 || field.message != nullptr || owner.is_map_entry;
  }

  std::map<std::string, MessageType> types_;
  std::map<std::string, std::vector<EnumValue>> enums_;
};

}  // namespace

const MessageType& TypeOf(Message message) {
  static const Schema schema;
  static const std::array types = {
      schema.At("tensorflow.AttrValue"),    schema.At("tensorflow.NodeDef"),
      schema.At("tensorflow.FunctionDef"),  schema.At("tensorflow.GraphDef"),
      schema.At("tensorflow.MetaGraphDef"), schema.At("tensorflow.SavedModel"),
  };
  return *types[static_cast<std::size_t>(message)];
}

}  // namespace phasor::tf
