#include "engine/diff/served_diff.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include "engine/base/sorted.h"
#include "engine/graph/names.h"
#include "engine/graph/scan.h"
#include "engine/served/layers.h"

namespace phasor {
namespace {

using served::FlatNode;
using served::ServedGraph;

const FlatNode* FindServed(const ServedGraph& graph, std::string_view name) {
  return graph.Find(graph.graph().Find(VertexKind::kNode, TensorName::Parse(name).node));
}

/// True for wiring, and for a NoOp in a function, which only gathers control edges.
bool IsHidden(const FlatNode* node, const ServedGraph& graph) {
  return node == nullptr || node->wiring ||
         (node->origin == VertexId::kNone &&
          graph.graph().Definition(graph.graph().Find(VertexKind::kNode, node->name)).op == "NoOp");
}

void Hide(const ServedGraph& graph, std::vector<std::string>& names) {
  std::erase_if(names,
                [&](const std::string& name) { return IsHidden(FindServed(graph, name), graph); });
}

void BlameOwners(const ServedGraph& graph, std::vector<std::string>& names) {
  for (std::string& name : names) {
    const FlatNode* node = FindServed(graph, name);
    if (node != nullptr && node->owner != served::kNoNode)
      name = graph.flat().nodes[node->owner].name;
  }
  Hide(graph, names);
  SortUnique(names);
}

}  // namespace

GraphDiff DiffServed(ServedGraph& before, ServedGraph& after) {
  GraphDiff diff = DiffValues(before.engine(), after.engine());
  Hide(after, diff.added);
  Hide(before, diff.removed);
  BlameOwners(after, diff.changed);
  std::erase_if(diff.changed, [&](const std::string& name) {
    return std::ranges::binary_search(diff.added, name);
  });
  for (auto* targets : {&diff.changed_outputs, &diff.changed_analyzers}) {
    for (Difference& target : *targets) BlameOwners(after, target.causes);
  }
  // A call's name as a prefix, and the names in a table's initializer, come from counters, so such
  // renames are not reported.
  std::erase_if(diff.renamed, [&](const Rename& rename) {
    const FlatNode* old = FindServed(before, rename.from);
    const FlatNode* node = FindServed(after, rename.to);
    return IsHidden(old, before) || IsHidden(node, after) || node->initializes ||
           old->scoped_name == node->scoped_name;
  });
  std::erase_if(diff.changes, [&](const NodeChange& change) {
    const auto names_wiring = [&](const ServedGraph& graph, const std::string& input) {
      return !input.empty() && IsHidden(FindServed(graph, input), graph);
    };
    return IsHidden(FindServed(after, change.node), after) ||
           (change.attribute.starts_with("input ") &&
            (names_wiring(before, change.before) || names_wiring(after, change.after)));
  });
  NameLayers(after, diff.changes);
  return diff;
}

void NameLayers(ServedGraph& served, std::span<NodeChange> changes) {
  constexpr std::size_t kMostVisited = 64;
  if (changes.empty()) return;
  const Graph& graph = served.graph();
  std::vector<VertexId> nodes;
  ForEachNode(graph, [&](VertexId node) { nodes.push_back(node); });
  const std::vector<served::Layer> layers = ListLayers(served, nodes);
  boost::unordered_flat_map<VertexId, std::string_view> layer_of;
  for (const served::Layer& layer : layers) {
    for (const VertexId node : layer.nodes) layer_of[node] = layer.scope;
  }
  for (NodeChange& change : changes) {
    std::vector<VertexId> queue = {graph.Find(VertexKind::kNode, change.node)};
    const bool is_stored = served::StoreBehind(graph, {queue.front(), 0}) == queue.front();
    for (std::size_t next = 0; next != queue.size() && change.layer.empty(); ++next) {
      if (const auto found = layer_of.find(queue[next]); found != layer_of.end()) {
        change.layer = found->second;
      }
      // A variable or Const belongs to the layer that reads it, also through a table that it fills.
      const FlatNode* node = served.Find(queue[next]);
      const bool goes_on = served::StoreBehind(graph, {queue[next], 0}) != VertexId::kNone ||
                           served.IsWiring(queue[next]) || (node != nullptr && node->initializes);
      if (!is_stored || !goes_on) continue;
      graph.ForEachConsumer(queue[next], [&](const Edge& edge) {
        if (queue.size() < kMostVisited) queue.push_back(edge.reader);
      });
    }
  }
}

}  // namespace phasor
