// What people call a replacement.
#pragma once

#include <string_view>

#include "engine/graph/names.h"

namespace phasor {

/// Such as "age: variance", or empty. It is the attribute `_label` of the replacement's node, which
/// is no part of the replacement's key.
inline std::string_view LabelOf(const Graph& graph, VertexId replacement) {
  const auto label = graph.Definition(NodeOf(graph, replacement)).Find("_label");
  return label.and_then(&tf::AttrValue::String).value_or("");
}

}  // namespace phasor
