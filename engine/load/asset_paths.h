// Follows the path of an asset through a graph, to learn which files the graph may open with it.
#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/tensorflow/function_def.h"

namespace phasor {

/// Valid until the graph changes.
class AssetPaths {
 public:
  explicit AssetPaths(const Graph& graph) : graph_(graph) {}

  /// True if the path in this top-level node reaches only ops that read that very file. Any other
  /// op might make the name of a neighbouring file from it, as TensorFlow Decision Forests does.
  bool OpensOnlyItsFile(VertexId node);

 private:
  /// A value that is the path, or a variable that holds it.
  struct Carrier {
    /// kNone for the top level.
    VertexId function;
    tf::BodyRef::Kind kind;
    std::uint32_t index;

    auto operator<=>(const Carrier&) const = default;
  };

  struct Body {
    tf::Function function;
    /// The node and the slot of each data input, by what it reads.
    std::multimap<Carrier, std::pair<std::uint32_t, std::uint32_t>> uses;
    std::set<Carrier> returned;
  };

  const Body& BodyOf(VertexId function);
  // These add the carriers that the path passes into, and return false if it is lost from view.
  bool Follow(const Carrier& carrier, std::vector<Carrier>& next);
  bool FollowUse(const Carrier& reader, tf::Definition definition, std::uint32_t slot,
                 std::vector<Carrier>& next) const;

  const Graph& graph_;
  std::map<VertexId, Body> bodies_;
};

}  // namespace phasor
