// Makes an engine hold a flat graph.
#pragma once

#include <vector>

#include "engine/edit/batch.h"
#include "engine/served/flat_graph.h"
#include "engine/served/model.h"

namespace phasor::served {

/// The batch after which `target` has the named nodes of `flat`, the functions that they still
/// name, their part of the signature, and nothing else. Putting what is there already touches
/// nothing, so the target's memos are computed again only below what differs.
Batch FlatBatch(const Model& model, const FlatGraph& flat, std::vector<DigestEntry> digests,
                const Graph& target);

}  // namespace phasor::served
