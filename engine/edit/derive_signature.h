// The signature of a file that comes without one.
#pragma once

#include <functional>

#include "engine/edit/load.h"
#include "engine/graph/graph.h"

namespace phasor {

/// Takes inputs and outputs ahead of the rest of a signature. It may declare them at once.
using SignatureSink = std::function<void(const Signature& part)>;

/// Looks only at the graph's nodes and functions, and may be called in the middle of a batch.
/// `nodes` has them all, in the file's order.
Signature DeriveSignature(const Graph& graph, std::span<const VertexId> nodes,
                          const std::optional<tf::ServingSignature>& serving,
                          const SignatureSink& sink);

/// Gives variables and assets the digests of the files beside the model, so that a retrained model
/// has other fingerprints. A digest that the user gave stays.
void AddFileDigests(const Graph& graph, const tf::ModelFile& file, const LoadOptions& options,
                    Signature& signature);

}  // namespace phasor
