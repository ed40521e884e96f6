// Warms the processor's caches for edits that are about to be applied.
//
// On a large graph an edit spends most of its time waiting for one cache miss after another: the
// index, the vertex, then what that points to. Here the misses of many edits overlap.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "engine/engine.h"

namespace phasor {

/// How many small batches, or edits of a large one, are best prefetched together.
inline constexpr std::size_t kLookAhead = 32;

/// Prefetches the nodes that the first kLookAhead edits of each batch name. Changes nothing.
void Prefetch(const EngineState& state, std::span<const std::string_view> batches);

}  // namespace phasor
