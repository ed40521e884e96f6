// A graph's inputs and outputs, as `status` and the page show them.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace phasor::picture {

/// An input or an output.
struct Port {
  std::string name;
  /// The target that names this port in a question.
  std::string target;
  /// The type of each component, as far as the graph states it: "float[?,3]", or for a sparse
  /// tensor "int64[?,2], string, int64[2]".
  std::string type;
};

struct Outline {
  /// The file's SignatureDef that has the inputs and outputs in force, if one does.
  std::string signature_key;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// Lists only the first `most` inputs and outputs.
Outline GetOutline(const Engine& engine, std::size_t most);

}  // namespace phasor::picture
