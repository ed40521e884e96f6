// Helpers for this folder: the state and the label of a vertex. The engine must be settled.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "engine/explain.h"
#include "engine/picture/picture.h"

namespace phasor::picture {

/// Ready, waiting or in error.
State StateOf(Findings findings);

Item ReplacementItem(EngineState& state, VertexId replacement);

/// Computes the states of nodes. Use one object for one question.
class NodeStates {
 public:
  explicit NodeStates(EngineState& state) : state_(state) {}

  /// As StateOf(), but an error becomes kOutside if nothing in the signature has an error.
  State Of(Findings findings);
  /// Describes the node's replacement if it has one, and otherwise the node.
  Item ItemOf(VertexId node);

 private:
  EngineState& state_;
  /// Computed at the first error, since it takes a pass over the signature.
  std::optional<bool> signature_has_error_;
};

/// Marks a node's box as an input or output, if the node is one, and says so in the subtitle.
void AddRole(const Graph& graph, VertexId node, Box& box);

/// The target for an input: its first component, since `@name` would prefer an output of that name.
std::string InputTarget(const Graph& graph, VertexId input);

bool IsOneReplacement(const Graph& graph, std::span<const VertexId> starts);

/// What an analyzer does, without the number of the result or a hash: "Quantiles(n=4)" for
/// "Quantiles(n=4)[0] #9f2c". Empty if the signature does not say.
std::string_view AnalyzerOf(const Graph& graph, VertexId replacement);

/// "a/b" for "a/b/c".
std::string_view ScopeOf(std::string_view name);

/// "1 node", "12,000 nodes".
std::string Counted(std::uint64_t count, std::string_view noun);

/// Why a target is not ready. An unreplaced replacement waits for whatever its needs do.
struct Wait {
  /// None unless the target is one replacement.
  VertexId replacement = VertexId::kNone;
  std::vector<VertexId> starts;
  /// Empty if nothing is waited for.
  Explanation explanation;
};

Wait FindWait(EngineState& state, std::string_view target);

/// Shortens a path to `most` steps by removing its middle, from index `most / 2` on. Returns how
/// many steps were removed.
std::size_t ShortenPath(std::vector<std::string>& path, std::size_t most);

}  // namespace phasor::picture
