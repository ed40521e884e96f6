#include "engine/picture/outline.h"

#include <map>

#include "engine/graph/names.h"
#include "engine/picture/items.h"
#include "engine/questions/model.h"
#include "engine/served/model.h"
#include "engine/tensorflow/node_details.h"
#include "engine/tensorflow/signature_def.h"
#include "text/format.h"

namespace phasor::picture {
namespace {

/// What a file says of its tensors' types.
struct StatedTypes {
  std::string Of(Endpoint tensor) const {
    if (tensor.port == kControlPort) return "no result";
    auto shape = tf::StatedShape(graph.Definition(tensor.vertex), tensor.port, producer);
    const auto listed = in_signatures.find(NameOf(graph, tensor));
    if (!shape && listed != in_signatures.end()) shape = listed->second;
    return TypeText(TypeOf(graph, tensor), shape);
  }

  const Graph& graph;
  std::int32_t producer;
  std::map<std::string, std::vector<std::int64_t>> in_signatures;
};

std::vector<Port> Ports(const StatedTypes& stated, VertexKind kind, std::size_t most) {
  const Graph& graph = stated.graph;
  std::vector<Port> ports;
  for (const VertexId id : graph.All(kind)) {
    if (ports.size() == most) break;
    std::vector<std::string> types;
    for (const Edge& edge : graph.Edges(id)) types.push_back(stated.Of(edge.endpoint()));
    const std::string name = NameOf(graph, id);
    ports.push_back({name, kind == VertexKind::kInput ? InputTarget(graph, id) : "@" + name,
                     Join(types, ", ")});
  }
  return ports;
}

}  // namespace

Outline GetOutline(const Engine& engine, std::size_t most) {
  const Graph& graph = engine.state().graph;
  const served::Model model(graph);
  const StatedTypes stated = {graph, tf::Summarize(model.envelope()).producer,
                              tf::SignatureShapes(model.envelope().meta_graph_rest)};
  return {model.main().key, Ports(stated, VertexKind::kInput, most),
          Ports(stated, VertexKind::kOutput, most)};
}

}  // namespace phasor::picture
