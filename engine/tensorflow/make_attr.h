// Makes attribute values, for the nodes that rewrites add. Each result is a canonical AttrValue,
// which must outlive any view of it:
//
//   const std::string type = TypeAttr(DataType::kFloat);
//   const std::string details = MakeDetails(device, {{{"T", AttrValue(type)}}});
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "engine/tensorflow/node_def.h"

namespace phasor::tf {

std::string TypeAttr(DataType type);
std::string IntAttr(std::int64_t value);
std::string BoolAttr(bool value);
std::string StringAttr(std::string_view value);
/// -1 is a dimension of unknown size.
std::string ShapeAttr(std::span<const std::int64_t> dims);
std::string UnknownShapeAttr();
/// From a canonical TensorProto.
std::string TensorAttr(std::string_view tensor);

std::string TypeListAttr(std::span<const DataType> types);
std::string StringListAttr(std::span<const std::string_view> values);

/// A TensorShapeProto, not an AttrValue.
std::string MakeShape(std::span<const std::int64_t> dims);

}  // namespace phasor::tf
