// Where a model's bytes are, and which signatures read them.
#pragma once

#include <string>
#include <vector>

#include "engine/engine.h"
#include "engine/lineage/weights.h"

namespace phasor {

struct WeightRow {
  Weight weight;
  /// As listings write it: "float".
  std::string type;
  /// The keys of those that read it, sorted.
  std::vector<std::string> signatures;
};

/// Largest first. Refuses as `bad-file` if the model's checkpoint was not read.
std::vector<WeightRow> GetWeights(Engine& engine);

}  // namespace phasor
