// Which signatures need each variable, table or other top-level node.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "engine/graph/vertex.h"

namespace phasor {

/// For each top-level node that has a digest or no inputs: the sorted keys of the signatures, or
/// else of the exposed functions, that need it once their calls are opened. A graph with neither
/// has the one key "", for the signature in force.
std::map<VertexId, std::vector<std::string>> SignaturesByNode(Engine& engine);

}  // namespace phasor
