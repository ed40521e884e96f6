// All that a diff compares besides nodes: the signature in force, and the rest of the model's file.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/state.h"

namespace phasor {

struct ModelParts {
  /// Keyed by each part's description, such as "signature 'serve'" or "object 'encoder/predict'".
  std::map<std::string, Digest> named;
  /// The functions that nothing in the file refers to. Keyed by digest, since their names end in
  /// arbitrary counters.
  std::multimap<Digest, std::string> spare_functions;
  /// A hash of the inputs and outputs that are named after their nodes.
  Digest unnamed_ports;
};

/// `identify` hashes a node or stand-in, and gives counterparts in the two graphs the same hash.
/// So a part differs only in itself, and not because a node that it names has changed.
ModelParts ListParts(EngineState& state, const std::function<Digest(VertexId)>& identify);

/// A sorted phrase for each named part or spare function that differs: "signature 'serve' removed".
std::vector<std::string> CompareParts(const ModelParts& before, const ModelParts& after);

}  // namespace phasor
