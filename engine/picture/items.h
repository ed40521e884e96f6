// Helpers for this folder: the state and the label of a vertex. The engine must be settled.
#pragma once

#include <map>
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
  explicit NodeStates(Engine& top) : NodeStates(top, top) {}
  /// For the nodes of `drawn`, which is `top` or one of its served graphs.
  NodeStates(Engine& top, Engine& drawn) : top_(top), state_(top.state()), drawn_(drawn.state()) {}

  /// As StateOf(), but an error becomes kOutside if nothing in the signature has an error.
  State Of(Findings findings);
  /// Describes the node's replacement if it has one, and otherwise the node.
  Item ItemOf(VertexId node);

 private:
  Item TopLevelItem(VertexId node);

  Engine& top_;
  EngineState& state_;
  EngineState& drawn_;
  /// Computed at the first error, since it takes a pass over the signature.
  std::optional<bool> signature_has_error_;
};

/// Marks a node's box as an input or output, if the node is one, and says so in the subtitle.
void AddRole(const Graph& graph, VertexId node, Box& box);

/// The target for an input: its first component, since `@name` would prefer an output of that name.
std::string InputTarget(const Graph& graph, VertexId input);

/// Adds its column to the name of a transform_fn's input: "fare (inputs_15)".
class InputTitles {
 public:
  explicit InputTitles(const Graph& top);
  std::string operator()(std::string_view input) const;

 private:
  std::map<std::string_view, std::string> columns_;
};

/// Whether the target, which resolves to `starts` at the top level, is one replacement.
bool IsAnalyzer(Engine& engine, std::string_view target, std::span<const VertexId> starts);

/// What an analyzer does, without the number of the result or a hash: "Quantiles(n=4)" for
/// "Quantiles(n=4)[0] #9f2c". Empty if the signature does not say.
std::string_view AnalyzerOf(const Graph& graph, VertexId replacement);

/// "a/b" for "a/b/c".
std::string_view ScopeOf(std::string_view name);

/// Whether `name` is the scope itself, or lies below it. Every name lies in the scope "".
bool IsInScope(std::string_view name, std::string_view scope);

/// At most `most` bytes of whole characters, and then "…" if there were more.
std::string Shortened(std::string_view text, std::size_t most);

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

/// A target inside a function waits for what the top-level tensors that reach it do.
Wait FindWait(Engine& engine, std::string_view target);

/// Shortens a path to `most` steps by removing its middle, from index `most / 2` on. Returns how
/// many steps were removed.
std::size_t ShortenPath(std::vector<std::string>& path, std::size_t most);

}  // namespace phasor::picture
