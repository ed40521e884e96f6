// What the files of this folder share: how a vertex stands, and what to call it.
// All of it needs a settled state.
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

/// Tells how nodes stand, for the length of one question.
class NodeStates {
 public:
  explicit NodeStates(EngineState& state) : state_(state) {}

  /// As StateOf(), but an error is only kOutside while the signature has none.
  State Of(Findings findings);
  /// A node answers as its replacement, if it has one.
  Item ItemOf(VertexId node);

 private:
  EngineState& state_;
  /// Found at the first error, since it costs the signature.
  std::optional<bool> signature_has_error_;
};

/// Marks a node's box as an input or output, if the node is one, and says so in the subtitle.
void AddRole(const Graph& graph, VertexId node, Box& box);

/// Its first component, since `@name` would find an output of the same name first.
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

/// Keeps both ends of a path of more than `most` steps. Answers how many were taken out, from
/// the place `most / 2` on.
std::size_t ShortenPath(std::vector<std::string>& path, std::size_t most);

}  // namespace phasor::picture
