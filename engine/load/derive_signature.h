// The signature of a file that comes without one.
#pragma once

#include <vector>

#include "engine/graph/graph.h"
#include "engine/load/load.h"

namespace phasor {

/// An input or output that is one tensor or node, and is named after that node.
struct End {
  VertexKind kind;
  Endpoint tensor;
};

struct DerivedSignature {
  /// A third of a graph may be ends, so they are not written out.
  std::vector<End> ends;
  Signature rest;
};

/// Looks only at the graph's nodes and functions, and may be called in the middle of a batch.
/// `nodes` has them all, in the file's order.
DerivedSignature DeriveSignature(const Graph& graph, std::span<const VertexId> nodes,
                                 const std::optional<tf::ServingSignature>& serving);

/// Gives variables and assets the digests of the files beside the model, so that a retrained model
/// has other fingerprints. A digest that the user gave stays.
void AddFileDigests(const Graph& graph, const tf::ModelFile& file, const LoadOptions& options,
                    Signature& signature);

}  // namespace phasor
