#include "engine/served/layers.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <ranges>

#include "engine/graph/scan.h"
#include "engine/lineage/precise/state_use.h"
#include "text/words.h"

namespace phasor::served {
namespace {

constexpr std::string_view kKerasSuffix = "_1";

bool IsUnder(std::string_view name, std::string_view scope) {
  return name.starts_with(scope) && name.substr(scope.size()).starts_with('/');
}

bool EndsInParts(std::string_view scope, std::span<const std::string_view> typed, bool loosely) {
  const std::vector<std::string_view> parts = Split(scope, '/');
  return parts.size() >= typed.size() &&
         std::ranges::equal(std::span(parts).last(typed.size()), typed,
                            [&](std::string_view part, std::string_view wanted) {
                              return part == wanted || (loosely && part.starts_with(wanted) &&
                                                        part.substr(wanted.size()) == kKerasSuffix);
                            });
}

void FindOutputs(const ServedGraph& served, Layer& layer) {
  const Graph& graph = served.graph();
  for (const VertexId node : layer.nodes) {
    if (graph[node].op_class == tf::OpClass::kPlaceholder) continue;
    std::vector<std::int32_t> ports;
    graph.ForEachReader(node, [&](const Edge& edge) {
      const VertexKind kind = graph.Kind(edge.reader);
      const bool outside = kind == VertexKind::kNode
                               ? !IsUnder(served.ScopedName(edge.reader), layer.scope)
                               : kind == VertexKind::kOutput || kind == VertexKind::kReplacement;
      if (outside && edge.port != kControlPort) ports.push_back(edge.port);
    });
    std::ranges::sort(ports);
    ports.erase(std::ranges::unique(ports).begin(), ports.end());
    for (const std::int32_t port : ports) {
      if (StoreBehind(graph, {node, port}) == VertexId::kNone)
        layer.outputs.push_back({node, port});
    }
  }
}

/// Each node goes to the longest of the scopes that it lies under, or with `nested` to all.
void FillLayers(const ServedGraph& served, std::span<const VertexId> nodes,
                std::vector<Layer>& layers, bool nested) {
  boost::unordered_flat_map<std::string_view, Layer*> by_scope;
  std::size_t longest = 0;
  for (Layer& layer : layers) {
    by_scope[layer.scope] = &layer;
    longest = std::max(longest, layer.scope.size() + 1);
  }
  for (const VertexId node : nodes) {
    std::string_view scope = served.ScopedName(node).substr(0, longest);
    for (std::size_t slash = 0; (slash = scope.rfind('/')) != std::string_view::npos;) {
      scope = scope.substr(0, slash);
      const auto found = by_scope.find(scope);
      if (found == by_scope.end()) continue;
      found->second->nodes.push_back(node);
      if (!nested) break;
    }
  }
  for (Layer& layer : layers) FindOutputs(served, layer);
  std::erase_if(layers, [](const Layer& layer) { return layer.outputs.empty(); });
}

/// By vertex, the most data edges on a path from an input or feed point. Zero if there is no path.
std::vector<std::uint32_t> DepthsBelowInputs(ServedGraph& served, std::span<const VertexId> nodes) {
  const Graph& graph = served.graph();
  const Order& order = served.engine().state().order;
  std::vector<VertexId> sorted(nodes.begin(), nodes.end());
  std::ranges::sort(sorted, {}, [&](VertexId id) { return order.Label(id); });
  std::vector<std::uint32_t> depths(graph.capacity());
  for (const VertexId node : sorted) {
    std::uint32_t depth = IsFeedPoint(graph.Definition(node).op) ? 1 : 0;
    for (const Edge& input : graph.DataInputs(node)) {
      if (graph.IsBackEdge(input)) continue;
      const std::uint32_t above = depths[std::to_underlying(input.source)];
      if (above > 0 || graph.Kind(input.parent) == VertexKind::kFeed) {
        depth = std::max(depth, above + 1);
      }
    }
    depths[std::to_underlying(node)] = depth;
  }
  return depths;
}

}  // namespace

VertexId StoreBehind(const Graph& graph, Endpoint tensor) {
  // Reading a weight takes a few such ops. The bound keeps a long chain from being walked often.
  constexpr int kMostSteps = 8;
  for (int step = 0; step < kMostSteps; ++step) {
    const tf::Definition node = graph.Definition(tensor.vertex);
    if (node.op == "Const" || UseOfState(node, graph.catalog()).makes_handle) return tensor.vertex;
    const tf::OpClass op = graph[tensor.vertex].op_class;
    const bool hands_on = op == tf::OpClass::kIdentity || op == tf::OpClass::kEnter ||
                          op == tf::OpClass::kSwitch || node.op == "ReadVariableOp";
    if (!hands_on || graph.DataInputs(tensor.vertex).empty()) break;
    tensor = graph.DataInputs(tensor.vertex).front().endpoint();
  }
  return VertexId::kNone;
}

bool IsFeedPoint(std::string_view op) {
  return op.starts_with("QueueDequeue") || op.contains("IteratorGetNext");
}

std::vector<Layer> MatchLayers(ServedGraph& served, std::string_view typed) {
  const std::vector<std::string_view> parts = Split(typed, '/');
  if (parts.empty()) return {};
  std::vector<std::string> scopes(std::from_range, served.ScopesEndingIn(parts.back()));
  scopes.append_range(served.ScopesEndingIn(std::string(parts.back()).append(kKerasSuffix)));
  if (scopes.empty()) return {};
  std::ranges::sort(scopes);
  std::vector<VertexId> nodes;
  ForEachNode(served.graph(), [&](VertexId node) { nodes.push_back(node); });
  for (const bool loosely : {false, true}) {
    std::vector<Layer> layers;
    for (const std::string& scope : scopes) {
      if (EndsInParts(scope, parts, loosely)) layers.push_back({scope});
    }
    FillLayers(served, nodes, layers, true);
    if (!layers.empty()) return layers;
  }
  return {};
}

std::vector<Layer> ListLayers(ServedGraph& served, std::span<const VertexId> nodes) {
  constexpr std::size_t kLongestScope = 1024;
  const auto has_scope = [&](VertexId node) { return served.ScopedName(node).contains('/'); };
  if (nodes.size() > kMostNodesInLayers || std::ranges::none_of(nodes, has_scope)) return {};
  struct Group {
    /// With its last slash. Empty for the whole graph.
    std::string_view prefix;
    std::vector<VertexId> members;
    /// The graph's only outermost scope.
    bool wraps_all = false;
  };
  const std::vector<std::uint32_t> depths = DepthsBelowInputs(served, nodes);
  const auto depth_of = [&](VertexId node) { return depths[std::to_underlying(node)]; };
  std::vector<Group> stack(1);
  std::ranges::copy_if(nodes, std::back_inserter(stack.front().members),
                       [&](VertexId node) { return depth_of(node) > 0 && !served.IsWiring(node); });
  std::vector<Layer> layers;
  while (!stack.empty()) {
    const Group group = std::move(stack.back());
    stack.pop_back();
    std::map<std::string_view, std::vector<VertexId>> inner;
    std::size_t direct = 0;
    for (const VertexId member : group.members) {
      const std::string_view name = served.ScopedName(member).substr(0, kLongestScope);
      const std::size_t slash = name.find('/', group.prefix.size());
      if (slash != std::string_view::npos) {
        inner[name.substr(0, slash + 1)].push_back(member);
      } else if (served.graph()[member].op_class != tf::OpClass::kIdentity) {
        ++direct;
      }
    }
    const bool holds_layers = inner.size() > 1 ? group.wraps_all || inner.size() > 2 * direct
                                               : group.wraps_all && inner.size() > direct;
    if (!group.prefix.empty() && !holds_layers) {
      layers.push_back({std::string(group.prefix.substr(0, group.prefix.size() - 1))});
      continue;
    }
    for (auto& [prefix, members] : inner) {
      stack.push_back({prefix, std::move(members), group.prefix.empty() && inner.size() == 1});
    }
  }
  FillLayers(served, nodes, layers, false);
  const auto by_name = [&](Endpoint tensor) {
    return std::pair(served.graph().Name(tensor.vertex), tensor.port);
  };
  std::vector<std::pair<std::uint32_t, Layer>> ranked;
  ranked.reserve(layers.size());
  for (Layer& layer : layers) {
    std::ranges::sort(layer.outputs, {}, by_name);
    std::uint32_t depth = 0;
    for (const Endpoint output : layer.outputs) depth = std::max(depth, depth_of(output.vertex));
    ranked.emplace_back(depth, std::move(layer));
  }
  std::ranges::sort(ranked, {},
                    [](const auto& each) { return std::tie(each.first, each.second.scope); });
  return {std::from_range, ranked | std::views::values | std::views::as_rvalue};
}

}  // namespace phasor::served
