// Converts between the names that users type and vertices.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>

#include "engine/graph/graph.h"
#include "engine/graph/signature.h"

namespace phasor {

/// `n`, `n:k` or `^n`, taken apart.
struct TensorName {
  std::string_view node;
  /// Unset for a bare `n`, and kControlPort for `^n`.
  std::optional<std::int32_t> port;

  /// Throws a `too-large` Refusal for a port past kMaxPort.
  static TensorName Parse(std::string_view text);
};

/// `n:k`, or `n` for kControlPort.
std::string NameOf(const Graph& graph, Endpoint endpoint);
/// The name of a named vertex, or that of the anchor.
std::string NameOf(const Graph& graph, VertexId id);
/// The node that a vertex is, or is anchored to.
VertexId NodeOf(const Graph& graph, VertexId id);
/// Appends the edge as a NodeDef writes it: `n`, `n:k` or `^n`.
void AppendInput(const Graph& graph, const Link& input, std::string& out);

/// A replacement's entry, with the default analyzer written out.
ReplacementEntry DescribeReplacement(const Graph& graph, VertexId replacement);
std::vector<std::string> SortedNames(const Graph& graph, std::span<const VertexId> ids);
/// As SortedNames(), without copying. The vertices must not be anchored.
std::vector<std::string_view> SortedNameViews(const Graph& graph, std::span<const VertexId> ids);
/// The endpoints of some edges.
std::vector<std::string> NamesOf(const Graph& graph, std::span<const Edge> edges);

/// "; did you mean 'x'?", or `otherwise`. Its cost does not grow with the graph.
std::string HintFor(const Graph& graph, VertexKind kind, std::string_view typed,
                    std::string_view otherwise);

/// While it exists, HintFor() throws Cancelled on this thread once `flag` is set. So any question
/// that is busy with many unknown names can be stopped. Null for no flag.
class CancellableHints {
 public:
  explicit CancellableHints(const std::atomic<bool>* flag);
  CancellableHints(const CancellableHints&) = delete;
  CancellableHints& operator=(const CancellableHints&) = delete;
  ~CancellableHints();

 private:
  const std::atomic<bool>* outer_;
};

/// The output of that name, else the input, else none.
VertexId FindEntry(const Graph& graph, std::string_view name);

// These throw an `unknown-node` Refusal that suggests a name.

/// Also accepts one of the node's tensors, or an `@name` whose components all lie on it.
VertexId FindNode(const Graph& graph, std::string_view typed);

/// A tensor `n:k`, a node `n`, or each component of the output, input or input column `@name`.
/// Only the graph's own nodes are looked at; see engine/served/locate.h for the others.
std::vector<Endpoint> FindTarget(const Graph& graph, std::string_view target);

/// Graph::Resolve() of each endpoint.
std::vector<VertexId> Resolve(const Graph& graph, std::span<const Endpoint> endpoints);

}  // namespace phasor
