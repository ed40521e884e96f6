#include "engine/served/model.h"

#include <algorithm>

#include "engine/graph/state_writes.h"
#include "engine/served/exposed_functions.h"
#include "engine/tensorflow/loader_steps.h"
#include "engine/tensorflow/signature_def.h"

namespace phasor::served {
namespace {

/// Leaves out those whose nodes an edit has removed.
std::vector<Port> FindPorts(const Graph& graph, const std::vector<tf::NamedTensors>& entries) {
  std::vector<Port> ports;
  for (const auto& [name, tensors] : entries) {
    Port port = {name, {}};
    for (const std::string& tensor : tensors) port.tensors.push_back(FindMentioned(graph, tensor));
    if (name.empty() || std::ranges::contains(port.tensors, VertexId::kNone, &Endpoint::vertex)) {
      continue;
    }
    ports.push_back(std::move(port));
  }
  return ports;
}

std::vector<Port> PortsInForce(const Graph& graph, VertexKind kind) {
  std::vector<Port> ports;
  for (const VertexId id : graph.All(kind)) {
    Port& port = ports.emplace_back(std::string(graph.Name(id)));
    for (const Edge& component : graph.Edges(id)) port.tensors.push_back(component.endpoint());
  }
  return ports;
}

bool AreInForce(const Graph& graph, VertexKind kind, const std::vector<Port>& ports) {
  return graph.Count(kind) == ports.size() && std::ranges::all_of(ports, [&](const Port& port) {
           return std::ranges::equal(graph.Edges(graph.Find(kind, port.name)), port.tensors, {},
                                     &Edge::endpoint);
         });
}

}  // namespace

Model::Model(const Graph& graph) : graph_(graph), envelope_(graph.envelope()) {
  const std::string_view meta_graph = envelope_.meta_graph_rest;
  for (const std::string_view op : tf::ReadLoaderSteps(meta_graph).init_ops) {
    const VertexId node = FindMentioned(graph, op).vertex;
    if (node != VertexId::kNone) init_ops_.push_back(node);
  }
  for (const tf::ServingSignature& signature : tf::ReadSignatures(meta_graph)) {
    const EntryPoint& entry =
        entries_.emplace_back(signature.key, false, FindPorts(graph, signature.inputs),
                              FindPorts(graph, signature.outputs));
    // Several signatures may match the one in force. Then `serving_default` wins.
    if ((main_.key.empty() || entry.key == "serving_default") && IsInForce(entry)) {
      main_.key = entry.key;
    }
  }
  if (!entries_.empty() || graph.settings().signature_pinned != 0) return;
  objects_ = tf::ObjectGraph(meta_graph);
  main_.functions = FindExposedFunctions(graph, objects_);
  main_.in_force = main_.functions.empty();
  for (const ExposedFunction& function : main_.functions) {
    entries_.push_back({.key = function.name, .functions = {function}});
  }
}

bool Model::IsInForce(const EntryPoint& entry) const {
  return AreInForce(graph_, VertexKind::kInput, entry.inputs) &&
         AreInForce(graph_, VertexKind::kOutput, entry.outputs);
}

const EntryPoint* Model::Find(std::string_view key) const {
  const auto found = std::ranges::lower_bound(entries_, key, std::less(), &EntryPoint::key);
  return found != entries_.end() && found->key == key ? &*found : nullptr;
}

std::vector<Port> Model::InputsOf(const EntryPoint& entry) const {
  return entry.in_force ? PortsInForce(graph_, VertexKind::kInput) : entry.inputs;
}

std::vector<Port> Model::OutputsOf(const EntryPoint& entry) const {
  return entry.in_force ? PortsInForce(graph_, VertexKind::kOutput) : entry.outputs;
}

}  // namespace phasor::served
