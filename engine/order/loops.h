// Which cycles are allowed, and the order of the vertices inside one.
//
// A loop is a strongly connected component of the dependency relation: a v1 while loop, functions
// that call each other, or a table whose initializer reads it.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <span>
#include <vector>

#include "engine/base/components.h"
#include "engine/graph/graph.h"

namespace phasor {

/// Numbers a few vertices from 0, to search among them.
class Numbering {
 public:
  explicit Numbering(std::span<const VertexId> members);

  /// kNoParent for a vertex that is not a member.
  std::uint32_t operator[](VertexId id) const {
    const auto found = numbers_.find(id);
    return found == numbers_.end() ? kNoParent : found->second;
  }

  /// The members, with the dependencies between them that `follows(edge)` accepts.
  template <typename Follows>
  LocalGraph Induce(const Graph& graph, const Follows& follows) const {
    LocalGraph local;
    for (const VertexId member : members_) {
      local.AddVertex();
      for (const Edge& edge : graph.Edges(member)) {
        if (edge.IsDependency() && follows(edge)) local.AddParent((*this)[edge.parent]);
      }
    }
    return local;
  }

  std::vector<VertexId> Vertices(std::span<const std::uint32_t> numbers) const;

 private:
  std::span<const VertexId> members_;
  boost::unordered_flat_map<VertexId, std::uint32_t> numbers_;
};

/// True for the edges that may point backward inside a loop. Without them a loop is acyclic.
bool ClosesLoops(const Graph& graph, const Edge& edge);

/// The members, sorted along every edge that does not close loops. Throws a `cycle` Refusal, with
/// the path, if nodes form a cycle without a back edge, or a replacement needs itself.
std::vector<VertexId> SortLoop(const Graph& graph, std::span<const VertexId> members);

}  // namespace phasor
