#include "engine/diff/shared_state.h"

#include <array>
#include <set>

#include "engine/base/sorted.h"
#include "engine/graph/scan.h"
#include "engine/graph/state_writes.h"
#include "engine/served/value_edges.h"
#include "engine/state.h"

namespace phasor {
namespace {

struct HashedWrite {
  std::string_view handle;
  std::string_view writer;
  Digest fingerprint;
};

/// The names of the top-level nodes that the model's init ops run.
std::set<std::string_view> NodesRunAtLoad(const served::Model& model) {
  std::vector<std::string_view> ops;
  ops.reserve(model.init_ops().size());
  for (const VertexId op : model.init_ops()) ops.push_back(model.graph().Name(op));
  std::set<std::string_view> names;
  for (const VertexId id : NodesRunBy(model.graph(), ops)) names.insert(model.graph().Name(id));
  return names;
}

/// Leaves out what loading writes, which every entry point's own comparison covers.
std::vector<HashedWrite> ListWrites(const served::Model& model, served::ServedGraph& served) {
  const std::set<std::string_view> at_load = NodesRunAtLoad(model);
  const auto is_at_load = [&](VertexId writer) {
    const served::FlatNode* node = served.Find(writer);
    if (node == nullptr) return false;
    return node->initializes || at_load.contains(served.flat().PathOf(served.IndexOf(writer))[0]);
  };
  const Graph& graph = served.graph();
  const served::ValueEdges edges(graph);
  std::vector<HashedWrite> writes;
  ForEachNode(graph, [&](VertexId handle) {
    const std::string_view resource = edges.WrittenResource(handle);
    if (resource.empty()) return;
    for (const VertexId writer : edges.writers().at(resource)) {
      if (is_at_load(writer)) continue;
      writes.push_back({graph.Name(handle), graph.Name(writer),
                        served.engine().state().fingerprints.Get(writer).fingerprint});
    }
  });
  return writes;
}

}  // namespace

void ChangedWrites::Add(const served::Model& old_model, served::ServedGraph& before,
                        const served::Model& model, served::ServedGraph& after) {
  const std::array sides = {ListWrites(old_model, before), ListWrites(model, after)};
  for (const std::size_t side : {0, 1}) {
    std::set<Digest> others;
    for (const HashedWrite& write : sides[1 - side]) others.insert(write.fingerprint);
    for (const HashedWrite& write : sides[side]) {
      if (others.contains(write.fingerprint)) continue;
      writer_by_handle_[std::string(write.handle)] = write.writer;
    }
  }
}

std::vector<std::string> ChangedWrites::SeenBy(const served::ServedGraph& served,
                                               std::string_view target) const {
  const Graph& graph = served.graph();
  std::vector<std::string_view> results;
  for (const Edge& component : graph.Edges(graph.Find(VertexKind::kOutput, target.substr(1)))) {
    results.push_back(graph.Name(component.source));
  }
  std::vector<std::string> writers;
  for (const VertexId node : NodesRunBy(graph, results)) {
    const auto found = writer_by_handle_.find(graph.Name(node));
    if (found != writer_by_handle_.end()) writers.push_back(found->second);
  }
  SortUnique(writers);
  return writers;
}

}  // namespace phasor
