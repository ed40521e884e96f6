// Decides which vertex of one graph became which of another.
//
// Equal fingerprints give the first pairs. Pairs then spread along edges, the surest evidence
// first, and names decide only what structure leaves open. Each pair's edges are looked at a fixed
// number of times. Two nodes that differ in both name and op are never a pair.
#pragma once

#include "engine/diff/diff_side.h"

namespace phasor {

struct Matching {
  /// For each vertex of the first graph, the second's; none if it was removed.
  Column<VertexId, VertexId> forward;
  /// For each vertex of the second graph, the first's; none if it was added.
  Column<VertexId, VertexId> backward;
};

void Match(const DiffSide& before, const DiffSide& after, Matching& matching);

}  // namespace phasor
