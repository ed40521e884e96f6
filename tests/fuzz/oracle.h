// What must hold of any graph, whatever bytes made it. These throw when it does not.
#pragma once

#include <string_view>

#include "engine/engine.h"

namespace phasor::fuzz {

/// Throws std::logic_error unless it holds.
void Require(bool holds, const char* fault);

/// Applies a batch. If that is refused, the graph must be as it was.
void ApplyOrLeaveAlone(Engine& engine, std::string_view batch);

/// Asks each kind of question, checks the invariants, and takes the graph through a snapshot, a
/// backup and an exported file. Then rewrites it.
void Examine(Engine& engine);

}  // namespace phasor::fuzz
