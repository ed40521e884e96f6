// The signature that a load leaves in force, in three layers. At the bottom is the one that is
// given, or was given earlier, or else one derived from the file. Entries that edits declared or
// retracted lie over it, until another is given. Digests outlast the signature: an input's stay
// with that input, and the others with their tensors.
#pragma once

#include <span>
#include <string>

#include "engine/graph/vertex.h"
#include "engine/load/load.h"

namespace phasor {

/// Call it inside the load's transaction, once the nodes and functions are the file's. `nodes`
/// lists every node, in file order. Appends the edits that changed something to `log`, unless that
/// is null.
void LoadSignature(Engine& engine, const tf::ModelFile& file, const LoadOptions& options,
                   std::span<const VertexId> nodes, std::string* log);

}  // namespace phasor
