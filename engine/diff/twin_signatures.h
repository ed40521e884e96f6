// Signatures that compute the same, as `serve` and `serving_default` do in every Keras 3 export.
// A diff need compare only one of them.
#pragma once

#include "engine/served/model.h"
#include "engine/state.h"

namespace phasor {

/// True only if each is one call, of functions with the same fingerprint, on the same captures and
/// on inputs of the same names and types.
bool AreTwins(EngineState& state, const served::EntryPoint& first,
              const served::EntryPoint& second);

}  // namespace phasor
