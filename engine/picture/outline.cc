#include "engine/picture/outline.h"

#include "engine/graph/names.h"
#include "engine/picture/items.h"
#include "engine/picture/tensors.h"
#include "engine/served/model.h"
#include "text/format.h"

namespace phasor::picture {
namespace {

std::vector<Port> Ports(const TensorTypes& stated, VertexKind kind, std::size_t most) {
  const Graph& graph = stated.graph();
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
  const TensorTypes stated(model, graph);
  return {model.main().key, Ports(stated, VertexKind::kInput, most),
          Ports(stated, VertexKind::kOutput, most)};
}

}  // namespace phasor::picture
