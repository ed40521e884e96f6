#include "engine/questions/structure.h"

#include <boost/container/small_vector.hpp>
#include <map>
#include <ranges>

#include "engine/base/wording.h"
#include "engine/graph/calls.h"
#include "engine/graph/names.h"
#include "engine/questions/describe.h"
#include "engine/served/locate.h"
#include "engine/state.h"
#include "engine/structure/traversals.h"

namespace phasor {
namespace {

/// `path` leads backward through the graph, and its last node reads `input`, which is on it too.
[[noreturn]] void RefuseCycle(const Graph& graph, std::span<const VertexId> path, VertexId input) {
  std::vector<std::string> cycle = {NameOf(graph, input)};
  for (; path.back() != input; path = path.first(path.size() - 1)) {
    cycle.push_back(NameOf(graph, path.back()));
  }
  cycle.push_back(NameOf(graph, input));
  Refuse(ErrorKind::kCycle,
         "there is no topological order, since the extra edges close the cycle {}; leave one out, "
         "or skip another of its edges",
         JoinPath(cycle));
}

/// Lists each node as soon as its inputs are, so an order that is already right stays as it is.
std::vector<VertexId> MendOrder(const EngineState& state, EdgeFilter filter) {
  const Graph& graph = state.graph;
  const Order& order = state.order;
  std::vector<VertexId> starts;
  for (VertexId id = order.Next(VertexId::kNone); id != VertexId::kNone; id = order.Next(id)) {
    if (graph.IsNode(id)) starts.push_back(id);
  }
  std::ranges::reverse(starts);

  filter.skip_back = true;
  const Adjacency inputs(graph, Direction::kBackward, std::move(filter));
  std::vector<VertexId> nodes;
  std::vector<VertexId> path;
  VertexSet on_path(graph);
  DepthFirst(graph.capacity(), state.meter)
      .Search(
          std::move(starts),
          [&](VertexId node, const auto& add) {
            inputs.ForEach(node, [&](VertexId input) {
              if (on_path.Has(input)) RefuseCycle(graph, path, input);
              add(input);
            });
          },
          [&](std::span<VertexId> some) {
            std::ranges::sort(some, std::greater(), [&](VertexId id) { return order.Label(id); });
          },
          [&](VertexId node) {
            path.push_back(node);
            on_path.Add(node);
          },
          [&](VertexId node) {
            path.pop_back();
            on_path.Remove(node);
            nodes.push_back(node);
          });
  return nodes;
}

/// Empty if it is not a call.
std::string_view FunctionCalled(const Graph& graph, tf::Definition node) {
  if (node.op == "SymbolicGradient") return node.op;
  const auto called = CalledBy(graph, node);
  return called ? called->name : "";
}

/// Rewrites the names in `edges` and `others` for the engine that has them all.
Engine& LocateEdges(Engine& engine, EdgeChoice& edges, std::span<std::string> others = {}) {
  const auto exists = [&](const std::string& name) {
    return !TryResolveAtTopLevel(engine, name).empty();
  };
  std::vector<std::string*> names;
  for (std::string& name : others) names.push_back(&name);
  for (std::vector<NamedEdge>* list : {&edges.skipped, &edges.extra}) {
    for (NamedEdge& edge : *list) {
      if (edges.drop_invalid && !(exists(edge.from) && exists(edge.to))) continue;
      names.insert(names.end(), {&edge.from, &edge.to});
    }
  }
  return LocateAll(engine, names);
}

}  // namespace

std::vector<std::string_view> GetOrder(Engine& top, EdgeChoice edges) {
  Engine& engine = LocateEdges(top, edges);
  const EngineState& state = engine.state();
  EdgeFilter filter = EdgeFilter::From(state.graph, edges);
  if (filter.extra.empty()) return GetOrder(engine);
  return NameViews(state.graph, MendOrder(state, std::move(filter)));
}

std::vector<std::string_view> Traverse(Engine& top, TraversalOptions options) {
  Engine& engine = LocateEdges(top, options.edges, options.from);
  const Graph& graph = engine.state().graph;
  Traversal traversal{.post = options.kind != OrderKind::kPre,
                      .direction = options.direction,
                      .by = options.by,
                      .filter = EdgeFilter::From(graph, options.edges)};
  for (const std::string& target : options.from) {
    for (const Endpoint end : FindTarget(graph, target)) traversal.starts.push_back(end.vertex);
  }
  std::vector<std::string_view> names;
  if (traversal.starts.empty() && !options.from.empty()) return names;
  names = engine.state().Get<Traversals>().Names(traversal);
  if (options.kind == OrderKind::kReversePost) std::ranges::reverse(names);
  return names;
}

struct TopologyView::Sides {
  Sides(const Graph& viewed, const EdgeFilter& filter)
      : graph(viewed),
        inputs(viewed, Direction::kBackward, filter),
        readers(viewed, Direction::kForward, filter) {}

  void List(const Adjacency& side, VertexId node, std::vector<std::string_view>& names) const {
    boost::container::small_vector<VertexId, 16> nodes;
    side.ForEach(node, [&](VertexId neighbor) { nodes.push_back(neighbor); });
    SortNodes(graph, SortKey::kName, {nodes.data(), nodes.size()});
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    names.clear();
    for (const VertexId neighbor : nodes) names.push_back(graph.Name(neighbor));
  }

  const Graph& graph;
  Adjacency inputs;
  Adjacency readers;
};

/// The top level, and each served graph that a name has led to.
struct TopologyView::Graphs {
  Graphs(Engine& asked, EdgeChoice chosen)
      : top(asked), edges(std::move(chosen)), main(LocateEdges(top, edges)) {
    const Graph& graph = main.state().graph;
    sides.try_emplace(&main, graph, EdgeFilter::From(graph, edges));
    edges.drop_invalid = true;
  }

  std::pair<const Sides*, VertexId> Find(std::string_view typed) {
    const VertexId node = main.state().graph.Find(VertexKind::kNode, typed);
    if (node != VertexId::kNone) return {&sides.at(&main), node};
    const auto [holder, name] = Locate(top, typed);
    const Graph& graph = holder.state().graph;
    if (!sides.contains(&holder)) sides.try_emplace(&holder, graph, EdgeFilter::From(graph, edges));
    return {&sides.at(&holder), FindNode(graph, name)};
  }

  Engine& top;
  EdgeChoice edges;
  /// The engine that has the nodes that `edges` names.
  Engine& main;
  std::map<const Engine*, Sides> sides;
};

TopologyView TopologyView::Make(Engine& engine, const EdgeChoice& edges) {
  return TopologyView(std::make_shared<Graphs>(engine, edges));
}

Result<Neighbors> TopologyView::NeighborsOf(std::string_view node) const {
  Result<Neighbors> found;
  ForEach({&node, 1}, [&](const Result<Neighbors>& each) { found = each; });
  return found;
}

void TopologyView::ForEach(std::span<const std::string_view> nodes,
                           const std::function<void(const Result<Neighbors>&)>& visit) const {
  Result<Neighbors> found;
  for (const std::string_view node : nodes) {
    const auto located = Attempt([&] { return graphs_->Find(node); });
    if (!located) {
      visit(std::unexpected(located.error()));
      continue;
    }
    const auto [sides, id] = *located;
    sides->List(sides->inputs, id, found->fanin);
    sides->List(sides->readers, id, found->fanout);
    visit(found);
  }
}

std::vector<Call> GetCalls(const Engine& engine) {
  const Graph& graph = engine.state().graph;
  std::vector<std::string_view> functions(graph.definitions().capacity());
  for (std::uint32_t i = 1; i < functions.size(); ++i) {
    const tf::Definition definition = graph.definitions()[DefinitionId{i}];
    if (!definition.op.empty()) functions[i] = FunctionCalled(graph, definition);
  }
  const auto function_of = [&](VertexId node) {
    return functions[static_cast<std::size_t>(graph[node].definition)];
  };
  std::vector<VertexId> nodes;
  ForEachNode(graph, [&](VertexId node) {
    if (!function_of(node).empty()) nodes.push_back(node);
  });
  SortNodes(graph, SortKey::kId, nodes);
  std::vector<Call> calls;
  calls.reserve(nodes.size());
  for (const VertexId node : nodes) calls.push_back({graph.Name(node), function_of(node)});
  return calls;
}

}  // namespace phasor
