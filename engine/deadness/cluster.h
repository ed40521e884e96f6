// Whether nodes can be fused into one, which runs only when all of its inputs are live.
#pragma once

#include <string>
#include <vector>

#include "engine/deadness/deadness.h"

namespace phasor::deadness {

/// A sentence for each thing in the way, but only the first few of each sort. Costs the members,
/// and the nodes below them that come before the last of them in the order.
std::vector<std::string> FindObstacles(Deadness& analysis, AnalysisContext context,
                                       std::vector<VertexId> members);

}  // namespace phasor::deadness
