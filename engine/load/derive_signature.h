// The signature of a file that comes without one.
#pragma once

#include <vector>

#include "engine/graph/graph.h"
#include "engine/graph/signature.h"

namespace phasor {

/// An input or output that is one tensor or node, and is named after that node.
struct End {
  VertexKind kind;
  Endpoint tensor;
};

struct DerivedSignature {
  /// Kept as ids instead of names, since a third of a graph's nodes may be inputs or outputs.
  std::vector<End> ends;
  Signature rest;
};

/// Looks only at the graph's nodes and functions, and may be called in the middle of a batch.
/// `nodes` has them all, in the file's order.
DerivedSignature DeriveSignature(const Graph& graph, std::span<const VertexId> nodes,
                                 const tf::ModelFile& file);

}  // namespace phasor
