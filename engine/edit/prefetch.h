// Warms the processor's caches for edits that are about to be applied.
#pragma once

#include <span>
#include <string_view>

#include "engine/engine.h"

namespace phasor {

/// How many small batches, or edits of a large one, are best fetched together.
inline constexpr std::uint32_t kLookAhead = 32;

/// Changes nothing. It looks at the first kLookAhead edits of each batch.
void Prefetch(const EngineState& state, std::span<const std::string_view> batches);

}  // namespace phasor
