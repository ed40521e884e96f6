#include "engine/picture/outline.h"

#include <format>

#include "engine/graph/names.h"
#include "engine/picture/items.h"
#include "engine/structure/listing.h"
#include "engine/tensorflow/node_details.h"
#include "engine/tensorflow/signature_def.h"
#include "text/format.h"

namespace phasor::picture {
namespace {

std::string TypeOf(const Graph& graph, Endpoint tensor, std::int32_t producer) {
  if (tensor.port == kControlPort) return "no result";
  const tf::Definition node = graph.Definition(tensor.vertex);
  const tf::OpFacts* facts = graph.catalog().Find(node.op);
  const auto type = facts != nullptr ? facts->OutputType(node, tensor.port) : std::nullopt;
  std::string text = type ? ShortTypeName(*type) : "?";
  const auto shape = tf::StatedShape(node, tensor.port, producer);
  if (!shape) return text;
  std::vector<std::string> sizes;
  for (const std::int64_t size : *shape) sizes.push_back(size < 0 ? "?" : std::to_string(size));
  return std::format("{}[{}]", text, Join(sizes, ","));
}

std::vector<Port> Ports(const Graph& graph, VertexKind kind, std::size_t most,
                        std::int32_t producer) {
  std::vector<Port> ports;
  for (const VertexId id : graph.All(kind)) {
    if (ports.size() == most) break;
    std::vector<std::string> types;
    for (const Edge& edge : graph.Edges(id)) {
      types.push_back(TypeOf(graph, edge.endpoint(), producer));
    }
    const std::string name = NameOf(graph, id);
    ports.push_back({name, kind == VertexKind::kInput ? InputTarget(graph, id) : "@" + name,
                     Join(types, ", ")});
  }
  return ports;
}

bool AreInForce(const Graph& graph, VertexKind kind, const std::vector<tf::NamedTensors>& entries) {
  return graph.Count(kind) == entries.size() &&
         std::ranges::all_of(entries, [&](const tf::NamedTensors& entry) {
           const VertexId id = graph.Find(kind, entry.name);
           return id != VertexId::kNone && NamesOf(graph, graph.Edges(id)) == entry.tensors;
         });
}

std::string KeyInForce(const Graph& graph, std::string_view meta_graph) {
  std::vector<std::string> keys = tf::SignatureKeys(meta_graph);
  // Several may be alike, and then the default has the best claim.
  keys.insert(keys.begin(), "");
  for (const std::string& key : keys) {
    // One that cannot be read is not the one that was loaded.
    const auto chosen = Attempt([&] { return tf::ChooseSignature(meta_graph, key); });
    const std::optional<tf::ServingSignature> signature = chosen.value_or(std::nullopt);
    if (signature && AreInForce(graph, VertexKind::kInput, signature->inputs) &&
        AreInForce(graph, VertexKind::kOutput, signature->outputs)) {
      return signature->key;
    }
  }
  return "";
}

}  // namespace

Outline GetOutline(const Engine& engine, std::size_t most) {
  const Graph& graph = engine.state().graph;
  const tf::Envelope& envelope = graph.envelope();
  const std::int32_t producer = tf::Summarize(envelope).producer;
  return {KeyInForce(graph, envelope.meta_graph_rest),
          Ports(graph, VertexKind::kInput, most, producer),
          Ports(graph, VertexKind::kOutput, most, producer)};
}

}  // namespace phasor::picture
