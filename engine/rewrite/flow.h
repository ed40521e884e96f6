// Walks over a draft that several passes need.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/base/walk.h"
#include "engine/rewrite/draft.h"

namespace phasor::rewrite {

/// Each node's consumers, as they were when this was made.
class Readers {
 public:
  struct Use {
    VertexId reader;
    /// The output that it reads, or kControlPort.
    std::int32_t port;
  };

  explicit Readers(const Draft& draft);

  std::span<const Use> Of(VertexId node) const {
    return std::span(uses_).subspan(starts_[Index(node)],
                                    starts_[Index(node) + 1] - starts_[Index(node)]);
  }

 private:
  std::vector<std::uint32_t> starts_;
  std::vector<Use> uses_;
};

/// By node: how many edges lead from it to other nodes.
std::vector<std::uint32_t> CountReaders(const Draft& draft);

/// Runs `walk` against the edges, and visits each node that it had not reached before.
template <typename Visit>
void WalkUpstream(const Draft& draft, Walk<VertexId>& walk, const Visit& visit) {
  walk.Run([&](VertexId node) {
    visit(node);
    for (const Edge& input : draft.Inputs(node)) walk.AddOnce(input.source);
  });
}

/// True for a node whose side effects another node could observe.
bool ChangesState(Draft& draft, VertexId node);
/// True for a node that does more than give a value: it writes, checks, or steers control flow.
bool MattersByRunning(Draft& draft, VertexId node);

/// By node: true for `starts` and for whatever they depend on.
std::vector<bool> Upstream(const Draft& draft, std::span<const VertexId> starts);

/// Each node after its inputs, but for those that close a loop.
std::vector<VertexId> SortTopologically(Draft& draft);

/// By node: true for `starts` and for whatever depends on them.
std::vector<bool> Downstream(const Draft& draft, std::span<const VertexId> starts);

/// By node: true if a control edge from it matters, because the node may be dead, be in a loop, or
/// follow a write.
std::vector<bool> FindMeaningfulControlSources(Draft& draft);

enum class Enclosure : std::uint8_t { kNone, kBranch, kLoop };

/// By node: whether its results are inside a Switch's branch or a loop. It counts Switches against
/// Merges and Enters against Exits, which is exact where these nest properly.
std::vector<Enclosure> FindEnclosures(Draft& draft);

}  // namespace phasor::rewrite
