#include "engine/tensorflow/make_attr.h"

#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/wire.h"

namespace phasor::tf {
namespace {

std::string WithVarint(std::uint32_t number, std::int64_t value) {
  std::string message;
  wire::AppendVarintField(number, value, message);
  return message;
}

std::string WithBytes(std::uint32_t number, std::string_view bytes) {
  std::string message;
  wire::AppendBytesField(number, bytes, message);
  return message;
}

template <typename T>
std::string PackedListAttr(std::uint32_t number, std::span<const T> values) {
  std::string packed;
  for (const T value : values) wire::AppendVarint(static_cast<std::int64_t>(value), packed);
  return WithBytes(AttrValueField::kList, packed.empty() ? "" : WithBytes(number, packed));
}

}  // namespace

std::string TypeAttr(DataType type) {
  return WithVarint(AttrValueField::kType, static_cast<std::int64_t>(type));
}

std::string IntAttr(std::int64_t value) { return WithVarint(AttrValueField::kInt, value); }

std::string BoolAttr(bool value) { return WithVarint(AttrValueField::kBool, value ? 1 : 0); }

std::string StringAttr(std::string_view value) { return WithBytes(AttrValueField::kString, value); }

std::string ShapeAttr(std::span<const std::int64_t> dims) {
  return WithBytes(AttrValueField::kShape, MakeShape(dims));
}

std::string UnknownShapeAttr() {
  return WithBytes(AttrValueField::kShape, WithVarint(ShapeField::kUnknownRank, 1));
}

std::string TensorAttr(std::string_view tensor) {
  return WithBytes(AttrValueField::kTensor, tensor);
}

std::string TypeListAttr(std::span<const DataType> types) {
  return PackedListAttr(ListField::kType, types);
}

std::string StringListAttr(std::span<const std::string_view> values) {
  std::string list;
  for (const std::string_view value : values)
    wire::AppendBytesField(ListField::kString, value, list);
  return WithBytes(AttrValueField::kList, list);
}

std::string MakeShape(std::span<const std::int64_t> dims) {
  std::string shape;
  for (const std::int64_t size : dims) {
    wire::AppendBytesField(ShapeField::kDim, size == 0 ? "" : WithVarint(DimField::kSize, size),
                           shape);
  }
  return shape;
}

}  // namespace phasor::tf
