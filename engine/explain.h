// Follows readiness back to its causes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/state.h"

namespace phasor {

/// For each component of a target, its stand-in if it has one, and otherwise its node.
std::vector<VertexId> ResolveTarget(const Graph& graph, std::string_view target);

/// The same, but empty for a target that does not exist, without the cost of suggesting another.
std::vector<VertexId> TryResolveTarget(const Graph& graph, std::string_view target);

/// As ResolveTarget(), for a replacement's needs.
std::vector<VertexId> NeedsOf(const Graph& graph, VertexId replacement);

Findings FindingsOf(EngineState& state, std::span<const VertexId> starts);

struct Explanation {
  /// Node names, from the nearest cause to a start.
  std::vector<std::string> path;
  /// Unset if the cause is an unreplaced replacement.
  std::optional<Error> error;
};

/// Finds why `starts` are not ready; at least one must not be. Prefers an error to a wait.
Explanation Explain(EngineState& state, std::span<const VertexId> starts);

/// Throws the Refusal that the walks from `starts` run into, if there is one.
void RequireNoError(EngineState& state, std::span<const VertexId> starts);

/// The unreplaced replacements that the walks reach, in signature order.
std::vector<VertexId> WaitedFor(EngineState& state, std::span<const VertexId> starts);

/// One of the replacements with the highest phase among those that the walks reach. Returns kNone
/// if they reach no replacement.
VertexId LatestReplacement(EngineState& state, std::span<const VertexId> starts);

}  // namespace phasor
