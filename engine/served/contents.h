// What the top level knows of a node's contents that the node itself does not say.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <vector>

#include "engine/graph/signature.h"
#include "engine/lineage/load_effects.h"
#include "engine/served/flat_graph.h"
#include "engine/served/model.h"
#include "engine/state.h"

namespace phasor::served {

/// Valid until the graph is next changed.
class Contents {
 public:
  /// Without `with_init_op`, what that writes is left for the flat graph's own nodes to say.
  Contents(EngineState& state, const Model& model, bool with_init_op);

  /// The signature's digests, and what loading adds, for the named nodes of `flat`.
  std::vector<DigestEntry> DigestsFor(const FlatGraph& flat) const;

 private:
  std::string AddedByLoading(VertexId node) const;

  const Graph& graph_;
  const LoadEffects& effects_;
  boost::unordered_flat_set<VertexId> left_out_;
};

}  // namespace phasor::served
