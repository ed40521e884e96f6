// A graph and its results as one file, which any machine or later release can restore.
//
// A snapshot is the engine's memory, offsets and all, so only the engine's own may be restored. A
// backup may come from anywhere: it holds what the graph means, and is checked like any edit.
#pragma once

#include <string>
#include <string_view>

#include "engine/engine.h"

namespace phasor {

/// Throws `too-large` if the backup would be longer than a file may be.
std::string WriteBackup(Engine& engine);

/// The same revision, nodes, ids, signature and results. Memos are computed again, and the order
/// may be another valid one. Anything but a whole backup is `bad-file`.
Engine ReadBackup(std::string_view file);

}  // namespace phasor
