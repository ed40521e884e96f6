// Follows readiness back to its causes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/state.h"

namespace phasor {

/// What analyses depend on for each component of a target.
std::vector<VertexId> ResolveTarget(const Graph& graph, std::string_view target);

/// The same, but empty for a target that does not exist, without the cost of suggesting another.
std::vector<VertexId> TryResolveTarget(const Graph& graph, std::string_view target);

/// What a replacement's needs depend on.
std::vector<VertexId> NeedsOf(const Graph& graph, VertexId replacement);

Findings FindingsOf(EngineState& state, std::span<const VertexId> starts);

struct Explanation {
  /// Node names, from the nearest cause to a start.
  std::vector<std::string> path;
  /// Unless the cause is an unreplaced replacement.
  std::optional<Error> error;
};

/// The starts must not all be ready. An error wins over waiting.
Explanation Explain(EngineState& state, std::span<const VertexId> starts);

/// Throws the Refusal that the walks from `starts` run into, if there is one.
void RequireNoError(EngineState& state, std::span<const VertexId> starts);

/// The unreplaced replacements that the walks reach, in signature order.
std::vector<VertexId> WaitedFor(EngineState& state, std::span<const VertexId> starts);

/// A replacement that the walks reach, and that is in the last of the passes that they wait for.
/// None if they reach no replacement.
VertexId LatestReplacement(EngineState& state, std::span<const VertexId> starts);

}  // namespace phasor
