// The functions that a model with no signature offers, and what they are called with.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/served/model.h"

namespace phasor::served {

/// In name order. Private attributes are left out, and so is what Keras adds to rebuild its layers.
std::vector<ExposedFunction> FindExposedFunctions(const Graph& graph,
                                                  const tf::ObjectGraph& objects);

struct Argument {
  std::string name;
  /// Of a Placeholder that could stand for it.
  std::string details;
};

/// Those that a caller gives, which come before the captures.
std::vector<Argument> ArgumentsOf(const Model& model, std::string_view trace);

/// By object, the top-level node that holds each constant, asset, variable and saved table.
std::vector<VertexId> NodesOfObjects(const Model& model);

}  // namespace phasor::served
