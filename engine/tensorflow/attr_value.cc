#include "engine/tensorflow/attr_value.h"

#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/schema.h"
#include "engine/tensorflow/wire.h"

namespace phasor::tf {
namespace {

template <typename T>
std::optional<T> Scalar(std::string_view value, std::uint32_t number) {
  const std::optional<std::uint64_t> varint = wire::FindVarint(value, number);
  return varint ? std::optional(static_cast<T>(*varint)) : std::nullopt;
}

template <typename T>
std::vector<T> PackedList(std::string_view value, std::uint32_t number) {
  std::vector<T> items;
  wire::ForEachPacked(wire::BytesOf(wire::BytesOf(value, AttrValueField::kList), number),
                      [&](std::uint64_t item) { items.push_back(static_cast<T>(item)); });
  return items;
}

FunctionRef ReadFunctionRef(std::string_view bytes) {
  return {wire::BytesOf(bytes, NameAttrListField::kName),
          ReadAttrs(bytes, NameAttrListField::kAttr)};
}

}  // namespace

std::string DataTypeName(DataType type) {
  const auto number = static_cast<std::int32_t>(type);
  for (const EnumValue& value : *TypeOf(Message::kAttrValue).fields[AttrValueField::kType].values) {
    if (value.number == number) return std::string(value.name);
  }
  return std::to_string(number);
}

std::optional<std::string_view> AttrValue::String() const {
  return wire::FindBytes(bytes_, AttrValueField::kString);
}

std::optional<std::int64_t> AttrValue::Int() const {
  return Scalar<std::int64_t>(bytes_, AttrValueField::kInt);
}

std::optional<bool> AttrValue::Bool() const { return Scalar<bool>(bytes_, AttrValueField::kBool); }

std::optional<DataType> AttrValue::Type() const {
  return Scalar<DataType>(bytes_, AttrValueField::kType);
}

std::optional<std::vector<std::int64_t>> AttrValue::Shape() const {
  const std::optional<std::string_view> shape = wire::FindBytes(bytes_, AttrValueField::kShape);
  if (!shape || wire::FindVarint(*shape, ShapeField::kUnknownRank)) return std::nullopt;
  std::vector<std::int64_t> dims;
  for (const wire::Field& dim : wire::Fields(*shape)) {
    if (!dim.IsBytes(ShapeField::kDim)) continue;
    dims.push_back(Scalar<std::int64_t>(dim.bytes, DimField::kSize).value_or(0));
  }
  return dims;
}

std::optional<std::string_view> AttrValue::Tensor() const {
  return wire::FindBytes(bytes_, AttrValueField::kTensor);
}

std::optional<std::string_view> AttrValue::Placeholder() const {
  return wire::FindBytes(bytes_, AttrValueField::kPlaceholder);
}

std::vector<std::string_view> AttrValue::Strings() const {
  std::vector<std::string_view> strings;
  for (const wire::Field& field : wire::Fields(wire::BytesOf(bytes_, AttrValueField::kList))) {
    if (field.IsBytes(ListField::kString)) strings.push_back(field.bytes);
  }
  return strings;
}

std::vector<DataType> AttrValue::Types() const {
  return PackedList<DataType>(bytes_, ListField::kType);
}

std::vector<FunctionRef> AttrValue::Functions() const {
  std::vector<FunctionRef> functions;
  for (const wire::Field& value : wire::Fields(bytes_)) {
    if (value.IsBytes(AttrValueField::kFunction)) return {ReadFunctionRef(value.bytes)};
    if (!value.IsBytes(AttrValueField::kList)) continue;
    for (const wire::Field& item : wire::Fields(value.bytes)) {
      if (item.IsBytes(ListField::kFunction)) functions.push_back(ReadFunctionRef(item.bytes));
    }
  }
  return functions;
}

bool AttrValue::IsList() const {
  return wire::FindBytes(bytes_, AttrValueField::kList).has_value();
}

std::vector<Attr> ReadAttrs(std::string_view message, std::uint32_t number) {
  constexpr std::size_t kUsualCount = 8;
  std::vector<Attr> attrs;
  for (const wire::Field& entry : wire::Fields(message)) {
    if (!entry.IsBytes(number)) continue;
    attrs.reserve(kUsualCount);
    Attr& attr = attrs.emplace_back();
    for (const wire::Field& field : wire::Fields(entry.bytes)) {
      if (field.IsBytes(wire::kMapKey)) attr.name = field.bytes;
      if (field.IsBytes(wire::kMapValue)) attr.value = AttrValue(field.bytes);
    }
  }
  return attrs;
}

}  // namespace phasor::tf
