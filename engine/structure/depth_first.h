// The one depth-first search. Its stack is on the heap, so a graph may be any depth.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/graph/scan.h"
#include "engine/memo/analysis.h"

namespace phasor {

/// A callback for a step of the search that has nothing to do.
inline constexpr auto kDoNothing = [](auto) {};

class DepthFirst {
 public:
  /// Ids are below `capacity`.
  DepthFirst(std::size_t capacity, const Meter& meter) : meter_(meter), visited_(capacity) {}

  /// Visits what the starts reach and earlier calls did not, trying the last start first.
  /// `neighbors(node, add)` calls `add` for each neighbour. `arrange(span)` may then reorder the
  /// unvisited ones, and again the last is tried first.
  template <typename ForEachNeighbor, typename Arrange, typename Enter, typename Leave>
  void Search(std::vector<VertexId> starts, const ForEachNeighbor& neighbors,
              const Arrange& arrange, const Enter& enter, const Leave& leave) {
    struct Open {
      VertexId node;
      /// Where its neighbours begin in `pending`.
      std::uint32_t base;
    };
    std::vector<Open> path;
    std::vector<VertexId> pending = std::move(starts);
    while (!pending.empty()) {
      const VertexId node = pending.back();
      pending.pop_back();
      if (!visited_.Has(node)) {
        meter_.Poll();
        visited_.Add(node);
        enter(node);
        const std::uint32_t base = pending.size();
        path.push_back({node, base});
        neighbors(node, [&](VertexId next) {
          if (!visited_.Has(next)) pending.push_back(next);
        });
        if (pending.size() > base + 1) arrange(std::span(pending).subspan(base));
      }
      for (; !path.empty() && path.back().base == pending.size(); path.pop_back()) {
        leave(path.back().node);
      }
    }
  }

  const VertexSet& visited() const& { return visited_; }
  VertexSet visited() && { return std::move(visited_); }

 private:
  const Meter& meter_;
  VertexSet visited_;
};

}  // namespace phasor
