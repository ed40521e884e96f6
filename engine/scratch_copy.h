// A copy of an engine, in memory.
#pragma once

#include "engine/engine.h"

namespace phasor {

/// An engine to edit or ask questions of without touching the original. Costs the graph's size.
Engine ScratchCopy(const Engine& engine);

}  // namespace phasor
