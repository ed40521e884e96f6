#include "engine/served/readers.h"

#include <algorithm>

#include "engine/served/needed_nodes.h"
#include "engine/served/served.h"

namespace phasor {

std::map<VertexId, std::vector<std::string>> SignaturesByNode(Engine& engine) {
  const served::Model& model = served::ModelOf(engine);
  const Graph& graph = model.graph();
  served::Flattener flattener(model, engine.state().context());
  std::map<VertexId, std::vector<std::string>> keys;
  for (const served::EntryPoint& entry :
       model.entries().empty() ? std::span(&model.main(), 1) : model.entries()) {
    const auto note = [&](VertexId node) {
      const bool stores = graph.DataInputs(node).empty() || graph[node].Has(kDigested);
      if (node != VertexId::kNone && stores) keys[node].push_back(entry.key);
    };
    if (graph.Count(VertexKind::kFunction) == 0) {
      std::ranges::for_each(served::NeededNodes(model, entry).nodes(), note);
      continue;
    }
    const served::FlatGraph flat = flattener.Flatten(entry, {});
    for (const std::uint32_t index : flat.needed) note(flat.nodes[index].origin);
  }
  return keys;
}

}  // namespace phasor
