// Names and paths that differ between two builds of one model, and mean nothing to any loader.
#pragma once

#include "engine/edit/batch.h"
#include "engine/served/model.h"

namespace phasor {

/// Edits after which `model` computes the same, and no longer has these details:
///  - the shared names of resources inside functions that end in a counter, as those of a
///    model that was loaded and saved again do. Those that `other` has too are kept.
///  - the path at which a version 1 model found an asset, which its loader overrides.
Batch RemoveBuildDetails(const served::Model& model, const served::Model& other);

}  // namespace phasor
