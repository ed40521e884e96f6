#include "engine/picture/tensors.h"

#include "engine/graph/names.h"
#include "engine/questions/model.h"
#include "engine/served/served.h"
#include "engine/tensorflow/node_details.h"
#include "engine/tensorflow/signature_def.h"

namespace phasor::picture {

std::optional<std::int32_t> StatedOutputCount(const Graph& graph, VertexId node) {
  const tf::Definition definition = graph.Definition(node);
  const tf::OpFacts* facts = graph.catalog().Find(definition.op);
  return facts != nullptr ? facts->OutputCount(definition) : std::nullopt;
}

TensorTypes::TensorTypes(const served::Model& model, const Graph& graph)
    : graph_(graph),
      producer_(tf::Summarize(model.envelope()).producer),
      in_signatures_(tf::SignatureShapes(model.envelope().meta_graph_rest)) {}

TensorTypes::TensorTypes(Engine& top, const Graph& graph)
    : TensorTypes(served::ModelOf(top), graph) {}

std::string TensorTypes::Of(Endpoint tensor) const {
  if (tensor.port == kControlPort) return "no result";
  auto shape = tf::StatedShape(graph_.Definition(tensor.vertex), tensor.port, producer_);
  const auto listed = in_signatures_.find(NameOf(graph_, tensor));
  if (!shape && listed != in_signatures_.end()) shape = listed->second;
  return TypeText(TypeOf(graph_, tensor), shape);
}

Tensor TensorTypes::Describe(Endpoint tensor) const { return {NameOf(graph_, tensor), Of(tensor)}; }

Listed<Tensor> TensorTypes::OutputsOf(VertexId node, std::size_t most) const {
  const std::optional<std::int32_t> stated = StatedOutputCount(graph_, node);
  std::int32_t count = std::max(stated.value_or(1), 0);
  if (!stated) {
    graph_.ForEachReader(node, [&](const Edge& edge) { count = std::max(count, edge.port + 1); });
  }
  Listed<Tensor> outputs = {.count = static_cast<std::size_t>(count)};
  for (std::int32_t port = 0; port < count && outputs.first.size() < most; ++port) {
    outputs.first.push_back(Describe({node, port}));
  }
  return outputs;
}

}  // namespace phasor::picture
