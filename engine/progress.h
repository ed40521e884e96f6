// Replacing, resetting, and finding out what has gone stale.
#pragma once

#include <string_view>

#include "engine/phases/job.h"
#include "engine/state.h"

namespace phasor {

/// Brings the state of each replacement up to date, and readiness with it.
/// Every question that depends on what is replaced begins with this.
void Settle(EngineState& state);

/// Tells readiness of the replacements whose state is known to have changed.
void PassOnFlips(EngineState& state);

/// These need a settled state.
std::uint32_t CountPending(const EngineState& state);
bool IsRunnable(EngineState& state, VertexId replacement);
Job DescribeJob(EngineState& state, VertexId replacement);

/// The replacements that a target names. Throws a Refusal of kind `otherwise` if it names others.
std::vector<VertexId> FindReplacements(const Graph& graph, std::string_view target,
                                       ErrorKind otherwise);

// Edits, inside a Transaction whose graph is whole.

/// False if it changed nothing.
bool ApplyReplace(EngineState& state, const Replace& replace);
void ApplyReset(EngineState& state, std::span<const std::string_view> targets);
void ApplyResetAll(EngineState& state);

}  // namespace phasor
