#include "engine/load/derive_signature.h"

#include <boost/unordered/unordered_flat_set.hpp>

#include "engine/base/beside.h"
#include "engine/base/digest.h"
#include "engine/graph/function_uses.h"
#include "engine/graph/initializers.h"
#include "engine/graph/names.h"
#include "engine/graph/scan.h"
#include "engine/tensorflow/signature_def.h"

namespace phasor {
namespace {

constexpr std::string_view kVariablesPrefix = "variables:";
constexpr std::string_view kAssetsPrefix = "assets:";

VertexId NodeNamed(const Graph& graph, std::string_view tensor) {
  return graph.Find(VertexKind::kNode, TensorName::Parse(tensor).node);
}

bool IsPlaceholder(const Graph& graph, VertexId node) {
  return graph[node].op_class == tf::OpClass::kPlaceholder;
}

/// The functions that hold a table initializer, or call one that does.
boost::unordered_flat_set<VertexId> FillingFunctions(const Graph& graph) {
  std::vector<VertexId> found;
  for (const VertexId function : graph.All(VertexKind::kFunction)) {
    const bool fills = std::ranges::any_of(
        tf::ParseFunction(graph.Text(function)).nodes, [](const tf::BodyNode& node) {
          return tf::ClassOf(node.definition.op) == tf::OpClass::kTableInitializer;
        });
    if (fills) found.push_back(function);
  }
  boost::unordered_flat_set<VertexId> filling(found.begin(), found.end());
  while (!found.empty()) {
    const VertexId callee = found.back();
    found.pop_back();
    graph.ForEachChild(callee, [&](const Edge& edge) {
      if (graph.Kind(edge.reader) == VertexKind::kFunction && filling.insert(edge.reader).second) {
        found.push_back(edge.reader);
      }
    });
  }
  return filling;
}

std::vector<std::string> FindInitializers(const Graph& graph, std::span<const VertexId> nodes) {
  const boost::unordered_flat_set<VertexId> filling = FillingFunctions(graph);
  const auto calls_filling = [&](VertexId node) {
    return !filling.empty() && std::ranges::any_of(graph.Edges(node), [&](const Edge& edge) {
      return filling.contains(edge.source);
    }) && CountResourceArguments(graph.Definition(node)) == 1;
  };
  VertexSet initializers(graph);
  ForEachNode(graph, [&](VertexId node) {
    if (graph[node].op_class == tf::OpClass::kTableInitializer || calls_filling(node)) {
      initializers.Add(node);
    }
  });
  std::vector<std::string> names;
  for (const VertexId node : nodes) {
    if (initializers.Has(node)) names.emplace_back(graph.Name(node));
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
  ReserveHuge(ends, at_ends.size());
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
                       const tf::ServingSignature& serving, Signature& signature) {
  signature.inputs = serving.inputs;
  signature.outputs = serving.outputs;
  enum class Walk : std::uint8_t { kUnseen, kStops, kReached };
  std::vector<Walk> walk(graph.capacity());
  const auto at = [&](VertexId node) -> Walk& { return walk[static_cast<std::size_t>(node)]; };
  for (const NamedTensors& input : serving.inputs) {
    for (const std::string& tensor : input.tensors) at(NodeNamed(graph, tensor)) = Walk::kStops;
  }
  for (const std::string& tensor : serving.asset_tensors) {
    const VertexId node = NodeNamed(graph, tensor);
    if (!IsPlaceholder(graph, node) || at(node) == Walk::kStops) continue;
    signature.captures.push_back(tensor);
    at(node) = Walk::kStops;
  }

  std::vector<VertexId> stack;
  const auto reach = [&](VertexId node) {
    if (at(node) != Walk::kUnseen) return;
    at(node) = Walk::kReached;
    stack.push_back(node);
  };
  for (const NamedTensors& output : serving.outputs) {
    for (const std::string& tensor : output.tensors) reach(NodeNamed(graph, tensor));
  }
  for (const std::string& name : signature.table_initializers) reach(NodeNamed(graph, name));
  while (!stack.empty()) {
    const VertexId node = stack.back();
    stack.pop_back();
    for (const Edge& input : graph.Inputs(node)) reach(input.source);
  }
  for (const VertexId node : nodes) {
    if (at(node) == Walk::kReached && IsPlaceholder(graph, node)) {
      signature.replacements.push_back({NameOf(graph, Endpoint{node, 0})});
    }
  }
}

bool IsRestoredFromCheckpoint(const Graph& graph, VertexId node) {
  const std::string_view op = graph.Definition(node).op;
  const bool creates = graph.DataInputs(node).empty() || op.starts_with("Mutable");
  const tf::OpFacts* facts = creates ? graph.catalog().Find(op) : nullptr;
  return facts != nullptr && facts->stateful && facts->FindAttr("shared_name") != nullptr &&
         graph[node].op_class != tf::OpClass::kTable;
}

}  // namespace

DerivedSignature DeriveSignature(const Graph& graph, std::span<const VertexId> nodes,
                                 const std::optional<tf::ServingSignature>& serving) {
  auto ends =
      Beside(nodes.size(), [&] { return serving ? std::vector<End>() : FindEnds(graph, nodes); });
  Signature rest;
  rest.table_initializers = FindInitializers(graph, nodes);
  if (serving) DeriveFromServing(graph, nodes, *serving, rest);
  return {ends.get(), std::move(rest)};
}

void AddFileDigests(const Graph& graph, const tf::ModelFile& file, const LoadOptions& options,
                    Signature& signature) {
  std::erase_if(signature.digests, [&](const DigestEntry& entry) {
    const bool gone = !graph[NodeNamed(graph, entry.tensor)].defined();
    return (entry.digest.starts_with(kVariablesPrefix) &&
            (gone || !options.variables_digest.empty())) ||
           (entry.digest.starts_with(kAssetsPrefix) && (gone || !options.assets_digest.empty()));
  });
  boost::unordered_flat_set<VertexId> digested;
  for (const DigestEntry& entry : signature.digests)
    digested.insert(NodeNamed(graph, entry.tensor));
  const auto add = [&](VertexId node, std::string_view prefix, const std::string& digest) {
    if (!graph[node].defined() || !digested.insert(node).second) return;
    signature.digests.push_back({NameOf(graph, Endpoint{node, 0}), std::string(prefix) + digest});
  };
  if (!options.variables_digest.empty()) {
    for (const VertexId node : graph.All(VertexKind::kNode)) {
      if (IsRestoredFromCheckpoint(graph, node)) {
        add(node, kVariablesPrefix, options.variables_digest);
      }
    }
  }
  if (!options.assets_digest.empty() && file.signature) {
    for (const auto& [tensor, name] : tf::AssetFiles(file.envelope.meta_graph_rest)) {
      // The digest is of the whole folder, so the file's name tells its assets apart.
      add(NodeNamed(graph, tensor), kAssetsPrefix,
          std::format("{}:{:016x}", options.assets_digest, Hash64(name)));
    }
  }
}

}  // namespace phasor
