// The served graphs of an engine. Each is opened at the first question that needs it. After an
// edit it is brought up to date at the next such question, and keeps the memos that still hold.
// None is stored.
#pragma once

#include "engine/engine.h"
#include "engine/served/model.h"
#include "engine/served/served_graph.h"

namespace phasor::served {

/// What these return is valid until the engine's next batch.
const Model& ModelOf(Engine& engine);
/// `entry` is one of ModelOf(engine)'s.
ServedGraph& ServedGraphOf(Engine& engine, const EntryPoint& entry);
/// Of Model::main().
ServedGraph& ServedGraphOf(Engine& engine);

/// From now on the served graphs know what variables and tables hold, as fingerprints must.
void CarryContents(Engine& engine);

/// Adds the work that was done in served graphs to the engine's own counts.
void CollectCounts(Engine& engine);

}  // namespace phasor::served
