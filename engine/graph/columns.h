// The columns of a transform_fn, whose signature calls its inputs `inputs`, `inputs_1` and so on.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"

namespace phasor {

struct InputColumn {
  std::string name;
  /// One for a dense column, and one for each component of a sparse or ragged one.
  std::vector<VertexId> inputs;
};

/// In name order. Empty unless the model is a transform_fn, with those inputs in force.
std::vector<InputColumn> FindInputColumns(const Graph& graph);

/// Empty if there is no such column.
std::vector<VertexId> ColumnInputs(const Graph& graph, std::string_view column);

}  // namespace phasor
