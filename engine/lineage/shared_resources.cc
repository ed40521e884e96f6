#include "engine/lineage/shared_resources.h"

#include <boost/unordered/unordered_flat_set.hpp>

#include "engine/base/sorted.h"
#include "engine/graph/scan.h"
#include "engine/lineage/op_digest.h"
#include "engine/tensorflow/function_def.h"

namespace phasor {
namespace {

/// Adds the nodes that call the function, directly or through other functions.
void AddCallers(const Graph& graph, VertexId function, std::vector<VertexId>& callers) {
  boost::unordered_flat_set<VertexId> seen = {function};
  for (std::vector<VertexId> pending = {function}; !pending.empty();) {
    const VertexId callee = pending.back();
    pending.pop_back();
    graph.ForEachChild(callee, [&](const Edge& edge) {
      if (graph.IsNode(edge.reader)) callers.push_back(edge.reader);
      if (graph.Kind(edge.reader) == VertexKind::kFunction && seen.insert(edge.reader).second) {
        pending.push_back(edge.reader);
      }
    });
  }
}

}  // namespace

std::string_view ResourceName(const Graph& graph, VertexId node) {
  const tf::Definition definition = graph.Definition(node);
  if (const std::string_view shared = SharedName(definition); !shared.empty()) return shared;
  return definition.op.starts_with("Var") ? graph.Name(node) : "";
}

ResourceOpeners FindSharedResources(const Graph& graph, std::span<const StateWrite> writes) {
  ResourceOpeners openers;
  for (const StateWrite& write : writes) {
    const std::string_view name = ResourceName(graph, write.holder);
    if (!name.empty()) openers.try_emplace(std::string(name));
  }
  if (openers.empty()) return openers;
  ForEachNode(graph, [&](VertexId node) {
    const auto found = openers.find(ResourceName(graph, node));
    if (found != openers.end()) found->second.push_back(node);
  });
  for (const VertexId id : graph.All(VertexKind::kFunction)) {
    if (!graph.Text(id).contains("shared_name")) continue;
    const tf::Function function = tf::ParseFunction(graph.Text(id));
    for (const tf::BodyNode& node : function.nodes) {
      const auto found = openers.find(SharedName(node.definition));
      if (found != openers.end()) AddCallers(graph, id, found->second);
    }
  }
  for (auto& [name, nodes] : openers) SortUnique(nodes);
  std::erase_if(openers, [](const auto& entry) { return entry.second.size() < 2; });
  return openers;
}

}  // namespace phasor
