// Questions about how nodes are wired: traversals, neighbours and calls. They see the nodes and
// their data and control edges, whatever the signature says. String views are valid until the next
// batch.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "engine/structure/options.h"

namespace phasor {

/// The maintained order, with nodes moved earlier where an extra edge demands it. Back edges are
/// skipped in any case. Refused as `cycle` if the extra edges leave no topological order.
std::vector<std::string_view> GetOrder(Engine& top, EdgeChoice edges);

enum class OrderKind : std::uint8_t { kPre, kPost, kReversePost };

struct TraversalOptions {
  OrderKind kind = OrderKind::kReversePost;
  Direction direction = Direction::kForward;
  /// Neighbours are visited from the highest down. Names compare bytewise.
  SortKey by = SortKey::kName;
  /// Targets, tried from the last to the first. Empty: the nodes without inputs, or going backward
  /// without readers, and then any that is still unvisited, each group from the highest down.
  std::vector<std::string> from;
  EdgeChoice edges;
};

/// A depth-first search, as TensorFlow's DFSFrom and ReverseDFSFrom. It costs what it reaches, and
/// unless it has skipped or extra edges, is memoized until an edit changes that part's wiring.
std::vector<std::string_view> Traverse(Engine& top, TraversalOptions options);

/// Each is sorted, and has a node once however many edges lead to it.
struct Neighbors {
  std::vector<std::string_view> fanin;
  std::vector<std::string_view> fanout;
};

/// The graph as edges between nodes. Making it costs nothing, and a question costs its answer.
/// Valid until the next batch.
class TopologyView {
 public:
  static TopologyView Make(Engine& engine, const EdgeChoice& edges);

  Result<Neighbors> NeighborsOf(std::string_view node) const;
  /// As NeighborsOf() for each node in turn, but quicker. The argument of `visit` is valid only
  /// during that call.
  void ForEach(std::span<const std::string_view> nodes,
               const std::function<void(const Result<Neighbors>&)>& visit) const;

 private:
  struct Sides;
  struct Graphs;
  explicit TopologyView(std::shared_ptr<Graphs> graphs) : graphs_(std::move(graphs)) {}

  std::shared_ptr<Graphs> graphs_;
};

struct Call {
  std::string_view node;
  std::string_view function;
};

/// The function that each call node resolves to, in order of creation. If, While and Case are not
/// calls, and a SymbolicGradient resolves to its own op's name.
std::vector<Call> GetCalls(const Engine& engine);

}  // namespace phasor
