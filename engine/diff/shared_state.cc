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

/// Leaves out the functions that fill tables, which every entry point runs.
std::vector<HashedWrite> ListWrites(served::ServedGraph& served) {
  const Graph& graph = served.graph();
  const served::ValueEdges edges(graph);
  std::vector<HashedWrite> writes;
  ForEachNode(graph, [&](VertexId handle) {
    const std::string_view resource = edges.WrittenResource(handle);
    if (resource.empty()) return;
    for (const VertexId writer : edges.writers().at(resource)) {
      if (const auto* node = served.Find(writer); node != nullptr && node->initializes) continue;
      writes.push_back({graph.Name(handle), graph.Name(writer),
                        served.engine().state().fingerprints.Get(writer).fingerprint});
    }
  });
  return writes;
}

}  // namespace

void ChangedWrites::Add(served::ServedGraph& before, served::ServedGraph& after) {
  const std::array sides = {ListWrites(before), ListWrites(after)};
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
