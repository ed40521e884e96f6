// A batch that does nothing but cut a large part out of a graph, as pruning does.
//
// Removing nodes one by one saves all that it overwrites, in case the batch is refused. Here they
// are only collected until it is certain that it will not be, and then go in one pass over memory.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "engine/edit/node_editor.h"
#include "engine/graph/scan.h"

namespace phasor {

class MassRemoval {
 public:
  /// Nothing if the batch may add or rewire anything, or removes too little to pay for the pass.
  static std::optional<MassRemoval> For(const Graph& graph, std::string_view batch);

  /// False if there is no such node, or it has been added before.
  [[nodiscard]] bool Add(std::string_view name);
  /// True if only the nodes themselves refer to any of them.
  bool IsSelfContained() const;
  /// The other way to remove them, which ends in the refusal that explains what is wrong.
  void RemoveOneByOne(NodeEditor& editor) const;

  const VertexSet& nodes() const { return nodes_; }

 private:
  explicit MassRemoval(const Graph& graph) : graph_(&graph), nodes_(graph) {}

  const Graph* graph_;
  VertexSet nodes_;
  std::vector<VertexId> in_order_;
};

}  // namespace phasor
