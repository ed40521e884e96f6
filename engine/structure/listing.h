// A graph as text to read or compare, one line a node.
#pragma once

#include <string>
#include <string_view>

#include "engine/tensorflow/attr_value.h"

namespace phasor {

/// "float" for DT_FLOAT.
std::string ShortTypeName(tf::DataType type);

/// An attribute's value as a listing shows it: `float[2]{0.5, 1}`, `"SAME"`, `{1, 2, 2, 1}`.
std::string AttrText(tf::AttrValue value);

/// Lines such as `y = MatMul[T=float](x, w:1, ^init) @/device:GPU:0`, then each function with its
/// body indented. Long values are shortened, and control characters escaped. `graph_def` is an
/// export, or a piece of one.
std::string ToListing(std::string_view graph_def);

}  // namespace phasor
