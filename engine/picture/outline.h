// How a graph is called: what `status` and the page say of a model that someone was handed.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace phasor::picture {

/// An input or an output.
struct Port {
  std::string name;
  /// What stands for it in a question.
  std::string target;
  /// Of each component, as far as the graph states it: "float[?,3]", "int64[?,2], string,
  /// int64[2]".
  std::string type;
};

struct Outline {
  /// The file's SignatureDef that has the inputs and outputs in force, if one does.
  std::string signature_key;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// With the first `most` inputs and outputs.
Outline GetOutline(const Engine& engine, std::size_t most);

}  // namespace phasor::picture
