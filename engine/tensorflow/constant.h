// Reads and makes the values of Const nodes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/base/error.h"
#include "engine/tensorflow/node_def.h"

namespace phasor::tf {

/// The value of a Const that holds a scalar bool, else nullopt. The details must be canonical.
std::optional<bool> ConstantBool(Definition node);
/// Likewise, for a scalar of any integer type whose value fits.
std::optional<std::int64_t> ConstantInt(Definition node);

/// A canonical TensorProto from a JSON number, string, bool or nested list, whose nesting gives the
/// shape. Floats also take "NaN", "Infinity" and "-Infinity", and are rounded to nearest.
/// A ragged list, or a value that `type` cannot hold, is `bad-edit`.
Result<std::string> TensorFromJson(DataType type, std::string_view text);

/// A canonical TensorProto of strings, which may hold any bytes.
std::string StringTensor(std::span<const std::int64_t> dims,
                         std::span<const std::string_view> values);

/// The canonical details of a Const that holds the TensorProto.
std::string ConstDetails(std::string_view device, std::string_view tensor);

}  // namespace phasor::tf
