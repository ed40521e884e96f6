// The control-flow nodes of each loop frame, and the checks that need all of a frame's nodes. The
// index is built from up-to-date signals, and is not stored.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/deadness/liveness.h"

namespace phasor::deadness {

template <typename Set>
void SetMembership(Set& set, typename Set::key_type key, bool member) {
  if (member) {
    set.insert(key);
  } else {
    set.erase(key);
  }
}

class FrameIndex {
 public:
  explicit FrameIndex(Liveness& liveness) : liveness_(liveness), graph_(liveness.graph()) {}

  /// Adds or removes a vertex that may have changed, or been erased.
  void Update(VertexId id);
  /// Checks the frames that Update() has touched. Call it after a series of updates.
  void Tidy();
  void Clear();

  /// The Enter, Exit, NextIteration and LoopCond nodes of the frames with this one's name.
  std::span<const VertexId> FrameNodes(FrameId frame) const;
  /// "frame 'name'", or "no frame".
  std::string Describe(FrameId frame) const;

  /// Describes a frame with inconsistent parents or loop conditions, if there is one.
  std::optional<std::string> FindMalformed() const;
  /// Describes an outermost loop that needs one of its own results to begin, if there is one.
  /// Searches only downstream of `starts`. No node may have a Fault.
  std::optional<std::string> FindCircular(std::span<const VertexId> starts) const;
  /// The Exit nodes from which FindCircular() finds every such loop. Takes time linear in size().
  std::vector<VertexId> EarlyExits(const Order& order) const;
  /// The number of nodes in the index.
  std::size_t size() const { return filed_.size(); }

 private:
  using Name = std::uint64_t;

  std::optional<Name> NameFor(VertexId id) const;
  std::optional<std::string> Check(std::span<const VertexId> frame_nodes) const;
  /// The frame that the node runs in.
  FrameId FrameOf(VertexId node) const;

  Liveness& liveness_;
  const Graph& graph_;
  boost::unordered_flat_map<VertexId, Name> filed_;
  boost::unordered_flat_map<Name, std::vector<VertexId>> frame_nodes_;
  boost::unordered_flat_set<Name> touched_;
  boost::unordered_flat_set<Name> malformed_;
};

}  // namespace phasor::deadness
