// Makes the readers of variables read plain tensors instead, in functions too.
#pragma once

#include <map>
#include <string_view>

#include "engine/rewrite/draft.h"

namespace phasor::rewrite {

/// What a variable's node was, before it became the variable's value.
struct FormerVariable {
  std::string_view name;
  tf::DataType type;
  /// A `shape` attribute.
  tf::AttrValue shape;
  /// Its result was a ref, and not a resource handle.
  bool was_ref;
};

/// Refuses, with the variable's name, if a node writes one or cannot do without its handle.
void ReadValuesInPlaceOfHandles(Draft& draft, const std::map<VertexId, FormerVariable>& variables);

}  // namespace phasor::rewrite
