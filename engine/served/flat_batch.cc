#include "engine/served/flat_batch.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <format>

#include "engine/graph/calls.h"
#include "engine/graph/function_uses.h"
#include "engine/graph/names.h"
#include "engine/lineage/alternatives.h"
#include "engine/lineage/op_digest.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/wire.h"

namespace phasor::served {
namespace {

using NameSet = boost::unordered_flat_set<std::string_view>;

std::string TensorText(const FlatGraph& flat, FlatTensor tensor) {
  const std::string& node = flat.nodes[tensor.node].name;
  return tensor.port == kControlPort ? node : node + ':' + std::to_string(tensor.port);
}

std::vector<std::string> TensorTexts(const FlatGraph& flat, std::span<const FlatTensor> tensors) {
  std::vector<std::string> texts;
  texts.reserve(tensors.size());
  for (const FlatTensor tensor : tensors) texts.push_back(TensorText(flat, tensor));
  return texts;
}

Signature SignatureOfFlat(const Graph& graph, const FlatGraph& flat) {
  Signature signature = {.table_initializers = TensorTexts(flat, flat.initializers),
                         .function_graph = graph.settings().function_graph != 0};
  for (const auto& [name, tensors] : flat.inputs) {
    signature.inputs.push_back({name, TensorTexts(flat, tensors)});
  }
  for (const auto& [name, tensors] : flat.outputs) {
    signature.outputs.push_back({name, TensorTexts(flat, tensors)});
  }
  for (const auto& [id, tensor, needs] : flat.replacements) {
    signature.replacements.push_back(
        {TensorText(flat, tensor), TensorTexts(flat, needs), std::string(graph.Text(id))});
  }
  for (const std::uint32_t index : flat.needed) {
    const VertexId origin = flat.nodes[index].origin;
    if (!graph[origin].Has(kCaptured)) continue;
    graph.ForEachChild(origin, [&](const Edge& edge) {
      if (graph.Kind(edge.reader) != VertexKind::kCapture) return;
      signature.captures.push_back(NameOf(graph, edge.reader));
    });
  }
  return signature;
}

/// The names of the target's vertices of this kind that are not those of `entries`.
template <typename Entries, typename Projection = std::identity>
std::vector<std::string> Surplus(const Graph& target, VertexKind kind, const Entries& entries,
                                 Projection name_of = {}) {
  std::vector<std::string> names;
  if (target.Count(kind) == 0) return names;
  NameSet kept;
  for (const auto& entry : entries) kept.emplace(std::invoke(name_of, entry));
  for (const VertexId id : target.All(kind)) {
    if (std::string name = NameOf(target, id); !kept.contains(name)) {
      names.push_back(std::move(name));
    }
  }
  return names;
}

void PutSignature(const Signature& signature, const Graph& target, Batch& batch) {
  using enum VertexKind;
  batch.Retract({.inputs = Surplus(target, kInput, signature.inputs, &NamedTensors::name),
                 .outputs = Surplus(target, kOutput, signature.outputs, &NamedTensors::name),
                 .replacements = Surplus(target, kReplacement, signature.replacements,
                                         &ReplacementEntry::tensor),
                 .table_initializers = Surplus(target, kInitializer, signature.table_initializers),
                 .captures = Surplus(target, kCapture, signature.captures),
                 .digests = Surplus(target, kDigest, signature.digests, &DigestEntry::tensor)});
  batch.Declare(signature);
}

void PutFlatNodes(const FlatGraph& flat, const Graph& target, Batch& batch) {
  const auto name_of = [&](std::uint32_t index) {
    return std::string_view(flat.nodes[index].name);
  };
  for (const std::string& name : Surplus(target, VertexKind::kNode, flat.needed, name_of)) {
    batch.Remove(name);
  }
  std::vector<std::string> texts;
  std::vector<std::string_view> inputs;
  for (const std::uint32_t index : flat.needed) {
    const FlatNode& node = flat.nodes[index];
    texts.clear();
    for (const FlatTensor input : node.inputs) {
      const std::string& source = flat.nodes[input.node].name;
      texts.push_back(input.port == kControlPort ? '^' + source
                      : input.port == 0          ? source
                                                 : TensorText(flat, input));
    }
    inputs.assign(texts.begin(), texts.end());
    batch.Put(node.name, node.definition, inputs);
  }
}

void PutLibrary(const Model& model, const FlatGraph& flat, const Graph& target, Batch& batch) {
  const Graph& graph = model.graph();
  std::vector<VertexId> functions;
  for (const std::uint32_t index : flat.needed) {
    const tf::Definition node = flat.nodes[index].definition;
    const tf::OpFacts* builtin = tf::FindBuiltinOp(node.op);
    if (builtin != nullptr && !TakesFunction(*builtin)) continue;
    for (const FunctionUse& use : FunctionsNamed(node)) {
      functions.push_back(FindFunction(graph, use.name));
    }
  }
  const auto is_labelled = [&](VertexId id) { return HasInterfaceLabel(graph.Text(id)); };
  if (std::ranges::any_of(WithCallees(graph, functions), is_labelled)) {
    for (const VertexId id : graph.All(VertexKind::kFunction)) {
      if (is_labelled(id)) functions.push_back(id);
    }
  }
  functions = WithCallees(graph, functions);
  std::erase_if(functions, [&](VertexId id) { return !graph[id].defined(); });
  for (const VertexId function : functions) batch.PutFunction(graph.Text(function));
  const auto name_of = [&](VertexId id) { return graph.Name(id); };
  for (const std::string& name : Surplus(target, VertexKind::kFunction, functions, name_of)) {
    batch.RemoveFunction(name);
  }
}

/// Keeps of an envelope only the descriptions of ops, and the unknown fields, which count for every
/// node.
tf::Envelope EnvelopeForOps(const tf::Envelope& whole) {
  namespace wire = tf::wire;
  tf::Envelope envelope = {.container = whole.container};
  envelope.graph_rest = UnknownFields(tf::TypeOf(tf::Message::kGraphDef), whole.graph_rest);
  const std::string of_library =
      UnknownFields(*tf::TypeOf(tf::Message::kGraphDef).fields[tf::GraphField::kLibrary].message,
                    wire::BytesOf(whole.graph_rest, tf::GraphField::kLibrary));
  if (!of_library.empty()) {
    wire::AppendBytesField(tf::GraphField::kLibrary, of_library, envelope.graph_rest);
  }
  if (const auto info = wire::FindBytes(whole.meta_graph_rest, tf::MetaGraphField::kInfo)) {
    wire::AppendBytesField(tf::MetaGraphField::kInfo, *info, envelope.meta_graph_rest);
  }
  envelope.meta_graph_rest +=
      UnknownFields(tf::TypeOf(tf::Message::kMetaGraphDef), whole.meta_graph_rest);
  envelope.saved_model_rest =
      UnknownFields(tf::TypeOf(tf::Message::kSavedModel), whole.saved_model_rest);
  return envelope;
}

}  // namespace

Batch FlatBatch(const Model& model, const FlatGraph& flat, std::vector<DigestEntry> digests,
                const Graph& target) {
  Batch batch;
  const tf::Envelope envelope = EnvelopeForOps(model.envelope());
  if (envelope != target.envelope()) batch.SetEnvelope(envelope);
  Signature signature = SignatureOfFlat(model.graph(), flat);
  signature.digests = std::move(digests);
  PutLibrary(model, flat, target, batch);
  PutFlatNodes(flat, target, batch);
  PutSignature(signature, target, batch);
  return batch;
}

}  // namespace phasor::served
