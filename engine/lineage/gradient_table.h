// The library's table of gradients, which decides what a SymbolicGradient op computes.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <map>
#include <vector>

#include "engine/base/digest.h"
#include "engine/graph/graph.h"

namespace phasor {

class Fingerprints;

/// Valid until the envelope or a function changes.
class GradientTable {
 public:
  GradientTable(const Graph& graph, Fingerprints& fingerprints);

  bool empty() const { return by_function_.empty() && of_ops_.empty(); }
  /// A hash of the entries that running this node may look up. Zero if there are none.
  Digest UsedBy(VertexId node) const;

 private:
  struct Gradient {
    VertexId function;
    /// Hashes the gradient function and what it is the gradient of.
    Digest digest;
  };

  const Graph& graph_;
  std::map<VertexId, Gradient> by_function_;
  /// Entries that name no function of the library override an op's gradient, wherever it is.
  std::vector<Gradient> of_ops_;
  /// The functions whose own bodies take a gradient.
  boost::unordered_flat_set<VertexId> differentiating_;
};

}  // namespace phasor
