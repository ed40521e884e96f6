// Which nodes of a served graph share a box in a picture of layers, and which are not drawn.
//
// Drawn are the ops that the outputs and analyzers need, or all if there are none. A constant,
// variable or table is not: it belongs to each box that reads it. Nor is a NoOp, or an Identity
// between layers.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "engine/graph/scan.h"
#include "engine/picture/picture.h"
#include "engine/served/served_graph.h"

namespace phasor::picture {

struct LayerGroup {
  Role role = Role::kNode;
  /// Only of a group that opens.
  std::string_view scope;
  /// Nodes in topological order, or one input or output.
  std::vector<VertexId> members;
};

/// Valid until the engine's next batch.
class LayerGroups {
 public:
  /// Groups what lies in `scope`; "" is the whole model, with its inputs and outputs.
  LayerGroups(served::ServedGraph& served, std::string_view scope);

  /// In topological order.
  std::span<const LayerGroup> groups() const { return groups_; }
  /// The nodes and outputs that are drawn, in this scope or another.
  std::span<const VertexId> readers() const { return readers_; }
  /// The scope that holds every layer here, which their titles need not repeat.
  std::string_view common_scope() const { return common_scope_; }

  /// An index into groups(), or kNoBox for a vertex that has none.
  std::uint32_t GroupOf(VertexId id) const { return group_of_[std::to_underlying(id)]; }
  /// The tensor itself, or what it hands on if its node is passed through.
  Endpoint SourceOf(Endpoint tensor) const;
  /// As served::StoreBehind(), but what is fed or replaced is no store.
  VertexId StoreOf(Endpoint tensor) const;

 private:
  std::vector<VertexId> FindNeeded() const;
  bool IsDrawn(VertexId node) const;
  void FindScopes(std::span<const VertexId> needed, std::span<const VertexId> members);
  /// The outermost scope below this picture's that has a box, or "" if the node has its own.
  std::string_view ScopeFor(VertexId node) const;
  void Place(VertexId node);
  void PlaceAlone(VertexId id, Role role);

  served::ServedGraph& served_;
  const Graph& graph_;
  std::string_view scope_;
  std::string_view common_scope_;
  /// Layers and bodies, and the scopes that only hold them.
  boost::unordered_flat_map<std::string_view, Role> roles_;
  boost::unordered_flat_set<std::string_view> holders_;
  /// So many nodes lie in no layer that other scopes get boxes too.
  bool crowded_ = false;

  std::vector<LayerGroup> groups_;
  std::vector<VertexId> readers_;
  std::vector<std::uint32_t> group_of_;
  boost::unordered_flat_map<std::string_view, std::uint32_t> by_scope_;
  boost::unordered_flat_map<VertexId, Endpoint> passed_through_;
};

}  // namespace phasor::picture
