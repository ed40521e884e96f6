// Which edges of a graph, whose calls have been opened, can affect a value.
//
// Every data edge can. A control edge can only if
//  - its source may be dead, as between a Switch and its Merge;
//  - it comes from an analyzer's result, which is how tf.Transform says what fills a table;
//  - it puts a write before a use of something written; or
//  - it leads to an output that is a node, such as a training op, which stands for all it awaits.
// Besides along edges, each write affects all that use the same resource: the next run sees it.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "engine/deadness/liveness.h"
#include "engine/graph/graph.h"
#include "engine/graph/scan.h"

namespace phasor::served {

/// The attribute in which a handle keeps its shared name, once that is not to count. Fingerprints
/// ignore it.
inline constexpr std::string_view kFormerNameAttr = "_former_name";

/// Valid until the graph is next changed.
class ValueEdges {
 public:
  /// Without `deadness`, which must be settled, all that lies below a Switch may be dead.
  explicit ValueEdges(const Graph& graph, const deadness::Liveness* deadness = nullptr);

  bool Counts(const Edge& input) const;

  /// The shared name of the node's resource, or else the node's own.
  std::string_view ResourceOf(VertexId holder) const;
  /// The name that the node's resource is known by, if anything is handed it and may write it.
  /// Otherwise empty.
  std::string_view WrittenResource(VertexId holder) const;
  /// By the resource's name.
  const auto& writers() const { return writers_; }
  /// The nodes that may write files and the like, and those of them that may write any resource.
  std::span<const VertexId> outside_writers() const { return outside_writers_; }
  std::span<const VertexId> unknown_writers() const { return unknown_writers_; }

 private:
  void FindWriters(std::span<const VertexId> nodes);
  std::vector<VertexId> FindUsers(std::span<const VertexId> nodes) const;

  const Graph& graph_;
  boost::unordered_flat_map<std::string_view, std::vector<VertexId>> writers_;
  std::vector<VertexId> outside_writers_;
  std::vector<VertexId> unknown_writers_;
  VertexSet may_be_dead_;
  VertexSet analyzer_results_;
  VertexSet below_write_;
  VertexSet above_use_;
  VertexSet awaits_all_;
};

}  // namespace phasor::served
