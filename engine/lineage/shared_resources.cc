#include "engine/lineage/shared_resources.h"

#include "engine/base/sorted.h"
#include "engine/graph/calls.h"
#include "engine/graph/scan.h"
#include "engine/lineage/op_digest.h"
#include "engine/tensorflow/function_def.h"

namespace phasor {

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
      if (found == openers.end()) continue;
      for (const VertexId caller : WithCallers(graph, {&id, 1})) {
        if (graph.IsNode(caller)) found->second.push_back(caller);
      }
    }
  }
  for (auto& [name, nodes] : openers) SortUnique(nodes);
  std::erase_if(openers, [](const auto& entry) { return entry.second.size() < 2; });
  return openers;
}

}  // namespace phasor
