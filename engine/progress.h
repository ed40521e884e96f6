// Replacing, resetting, and finding out what has gone stale.
#pragma once

#include <string_view>

#include "engine/phases/job.h"
#include "engine/state.h"

namespace phasor {

/// Brings the state of each replacement up to date, and readiness with it.
/// Every question that depends on what is replaced begins with this.
void Settle(EngineState& state);

/// Invalidates the readiness of each replacement whose state in the ledger has changed.
void InvalidateChangedReplacements(EngineState& state);

/// These need a settled state.
std::uint32_t CountPending(const EngineState& state);
bool IsRunnable(EngineState& state, VertexId replacement);
Job DescribeJob(EngineState& state, VertexId replacement);

/// The replacements that a target names. Throws a Refusal of kind `otherwise` if it names anything
/// that is not a replacement.
std::vector<VertexId> FindReplacements(const Graph& graph, std::string_view target,
                                       ErrorKind otherwise);

// Call these inside a Transaction, after its edits of the graph are finished.

/// Returns false if nothing changed.
bool ApplyReplace(EngineState& state, const Replace& replace);
void ApplyReset(EngineState& state, std::span<const std::string_view> targets);
void ApplyResetAll(EngineState& state);

}  // namespace phasor
