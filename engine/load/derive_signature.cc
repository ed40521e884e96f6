#include "engine/load/derive_signature.h"

#include <boost/unordered/unordered_flat_set.hpp>

#include "engine/base/walk.h"
#include "engine/graph/calls.h"
#include "engine/graph/initializers.h"
#include "engine/graph/names.h"
#include "engine/graph/scan.h"
#include "engine/graph/state_writes.h"
#include "engine/tensorflow/loader_steps.h"
#include "engine/tensorflow/mentions.h"
#include "engine/tensorflow/signature_def.h"

namespace phasor {
namespace {

VertexId NodeNamed(const Graph& graph, std::string_view tensor) {
  return graph.Find(VertexKind::kNode, TensorName::Parse(tensor).node);
}

bool IsPlaceholder(const Graph& graph, VertexId node) {
  return graph[node].op_class == tf::OpClass::kPlaceholder;
}

/// The nodes through which a loader, and no caller of the model, drives the graph.
struct LoaderNodes {
  LoaderNodes(const Graph& graph, std::string_view meta_graph) {
    const tf::LoaderSteps steps = tf::ReadLoaderSteps(meta_graph);
    checkpoint_path = FindMentioned(graph, steps.checkpoint_path).vertex;
    save_op = FindMentioned(graph, steps.save_op).vertex;
    const std::vector<VertexId> nodes = NodesRunBy(graph, {&steps.restore_op, 1});
    restoring.insert(nodes.begin(), nodes.end());
    for (const auto& [tensor, file] : tf::AssetFiles(meta_graph)) {
      const VertexId node = NodeNamed(graph, tensor);
      if (IsPlaceholder(graph, node)) assets.push_back(tensor);
    }
  }

  bool IsSaver(VertexId node) const {
    return node == checkpoint_path || node == save_op || restoring.contains(node);
  }

  VertexId checkpoint_path;
  VertexId save_op;
  /// The restore op, and all that it needs.
  boost::unordered_flat_set<VertexId> restoring;
  /// The Placeholders' tensors that are fed with the paths of assets.
  std::vector<std::string> assets;
};

/// The functions that hold a table initializer, and the functions and nodes that call them.
VertexSet FindTableFillers(const Graph& graph) {
  std::vector<VertexId> found;
  for (const VertexId function : graph.All(VertexKind::kFunction)) {
    const bool fills = tf::HasNode(graph.Text(function), [](tf::Definition node) {
      return tf::ClassOf(node.op) == tf::OpClass::kTableInitializer;
    });
    if (fills) found.push_back(function);
  }
  VertexSet fillers(graph);
  for (const VertexId id : WithCallers(graph, found)) fillers.Add(id);
  return fillers;
}

std::vector<std::string> FindInitializers(const Graph& graph, std::span<const VertexId> nodes,
                                          const LoaderNodes& loader) {
  const VertexSet fillers = FindTableFillers(graph);
  const auto calls_filling = [&](VertexId node) {
    return fillers.Has(node) && CountResourceArguments(graph.Definition(node)) == 1;
  };
  VertexSet initializers(graph);
  ForEachNode(graph, [&](VertexId node) {
    if (graph[node].op_class == tf::OpClass::kTableInitializer || calls_filling(node)) {
      initializers.Add(node);
    }
  });
  // The saver's op that refills a mutable table is no initializer, since such a table works without
  // it. An immutable table does not.
  const auto only_restores = [&](VertexId node) {
    const std::span<const Edge> inputs = graph.DataInputs(node);
    const std::uint32_t slot = HandleSlot(graph.Definition(node));
    return loader.IsSaver(node) && slot < inputs.size() &&
           graph[inputs[slot].source].op_class != tf::OpClass::kTable;
  };
  std::vector<std::string> names;
  for (const VertexId node : nodes) {
    if (initializers.Has(node) && !only_restores(node)) names.emplace_back(graph.Name(node));
  }
  return names;
}

bool HasResult(const Graph& graph, VertexId node) {
  const tf::Definition definition = graph.Definition(node);
  if (const tf::OpFacts* facts = graph.catalog().Find(definition.op); facts != nullptr) {
    return facts->OutputCount(definition) != 0;
  }
  const VertexId function = graph.Find(VertexKind::kFunction, definition.op);
  return !graph[function].defined() ||
         tf::ParseFunction(graph.Text(function)).signature.OutputCount(definition) != 0;
}

std::vector<End> FindEnds(const Graph& graph, std::span<const VertexId> nodes) {
  VertexSet placeholders(graph);
  VertexSet read(graph);
  ForEachNode(graph, [&](VertexId node) {
    if (IsPlaceholder(graph, node)) placeholders.Add(node);
    for (const Edge& input : graph.Inputs(node)) read.Add(input.source);
  });
  std::vector<VertexId> at_ends;
  std::ranges::copy_if(nodes, std::back_inserter(at_ends),
                       [&](VertexId node) { return placeholders.Has(node) || !read.Has(node); });
  std::vector<End> ends;
  ends.reserve(at_ends.size());
  std::vector<std::optional<bool>> has_result(graph.definitions().capacity());
  ForEachOf(graph, at_ends, [&](VertexId node) {
    if (placeholders.Has(node)) ends.push_back({VertexKind::kInput, {node, 0}});
    if (read.Has(node)) return;
    std::optional<bool>& known = has_result[static_cast<std::size_t>(graph[node].definition)];
    if (!known) known = HasResult(graph, node);
    ends.push_back({VertexKind::kOutput, {node, *known ? 0 : kControlPort}});
  });
  return ends;
}

void DeriveFromServing(const Graph& graph, std::span<const VertexId> nodes,
                       const tf::ServingSignature& serving, const LoaderNodes& loader,
                       Signature& signature) {
  signature.inputs = serving.inputs;
  signature.outputs = serving.outputs;
  VertexSet fed(graph);
  for (const NamedTensors& input : serving.inputs) {
    for (const std::string& tensor : input.tensors) fed.Add(NodeNamed(graph, tensor));
  }
  for (const std::string& tensor : loader.assets) {
    const VertexId node = NodeNamed(graph, tensor);
    if (!fed.Has(node)) signature.captures.push_back(tensor);
    fed.Add(node);
  }

  Walk<VertexId> walk(graph.capacity());
  const auto reach = [&](VertexId node) {
    if (!fed.Has(node)) walk.AddOnce(node);
  };
  for (const NamedTensors& output : serving.outputs) {
    for (const std::string& tensor : output.tensors) reach(NodeNamed(graph, tensor));
  }
  for (const std::string& name : signature.table_initializers) reach(NodeNamed(graph, name));
  walk.Run([&](VertexId node) { std::ranges::for_each(graph.Inputs(node), reach, &Edge::source); });
  for (const VertexId node : nodes) {
    if (!walk.Reached(node) || !IsPlaceholder(graph, node)) continue;
    const std::string tensor = NameOf(graph, Endpoint{node, 0});
    node == loader.checkpoint_path ? signature.captures.push_back(tensor)
                                   : signature.replacements.push_back({tensor});
  }
}

/// Takes the saver out of the ends, and makes captures of what the loader feeds.
void SetLoaderApart(const Graph& graph, const LoaderNodes& loader, DerivedSignature& derived) {
  std::vector<std::string>& captures = derived.rest.captures = loader.assets;
  if (IsPlaceholder(graph, loader.checkpoint_path)) {
    captures.push_back(NameOf(graph, Endpoint{loader.checkpoint_path, 0}));
  }
  boost::unordered_flat_set<VertexId> fed;
  for (const std::string& tensor : captures) fed.insert(NodeNamed(graph, tensor));
  std::erase_if(derived.ends, [&](const End& end) {
    return fed.contains(end.tensor.vertex) ||
           (end.kind == VertexKind::kOutput && loader.IsSaver(end.tensor.vertex));
  });
}

}  // namespace

DerivedSignature DeriveSignature(const Graph& graph, std::span<const VertexId> nodes,
                                 const tf::ModelFile& file) {
  const LoaderNodes loader(graph, file.envelope.meta_graph_rest);
  DerivedSignature derived;
  derived.rest.table_initializers = FindInitializers(graph, nodes, loader);
  if (file.signature) {
    DeriveFromServing(graph, nodes, *file.signature, loader, derived.rest);
  } else {
    // The top level of a TensorFlow 2 model with no signature only saves, restores and initializes.
    if (!tf::HasObjectGraph(file.envelope.meta_graph_rest)) derived.ends = FindEnds(graph, nodes);
    SetLoaderApart(graph, loader, derived);
  }
  return derived;
}

}  // namespace phasor
