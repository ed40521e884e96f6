// Whether nodes can be fused into one, which runs only when all of its inputs are live.
#pragma once

#include <string>
#include <vector>

#include "engine/deadness/deadness.h"

namespace phasor::deadness {

/// Returns a sentence for each obstacle to fusing `members`, up to a few of each kind. Visits the
/// members, and the nodes downstream of them that precede the last member in the order.
std::vector<std::string> FindObstacles(Deadness& analysis, AnalysisContext context,
                                       std::vector<VertexId> members);

}  // namespace phasor::deadness
