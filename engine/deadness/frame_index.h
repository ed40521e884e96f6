// The nodes that shape each loop frame, and what can only be checked by seeing all of them.
// It is made from clean signals, and not stored.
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

  /// Files or unfiles a vertex that may have changed, or been erased.
  void Update(VertexId id);
  /// Call it after the updates. Costs the frames that they touched.
  void Tidy();
  void Clear();

  /// The Enter, Exit, NextIteration and LoopCond nodes of the frames with this one's name.
  std::span<const VertexId> Landmarks(FrameId frame) const;
  /// "frame 'name'", or "no frame".
  std::string Describe(FrameId frame) const;

  /// What is wrong with some frame's parents or conditions.
  std::optional<std::string> FindMalformed() const;
  /// An outermost loop that needs one of its own results to begin. It looks only below `starts`,
  /// and needs every node to be free of faults.
  std::optional<std::string> FindCircular(std::span<const VertexId> starts) const;
  /// Starts from which FindCircular() misses nothing. Costs size().
  std::vector<VertexId> EarlyExits(const Order& order) const;
  /// How many landmarks there are.
  std::size_t size() const { return filed_.size(); }

 private:
  using Name = std::uint64_t;

  std::optional<Name> NameFor(VertexId id) const;
  std::optional<std::string> Check(std::span<const VertexId> landmarks) const;
  /// The frame that the node runs in.
  FrameId FrameOf(VertexId node) const;

  Liveness& liveness_;
  const Graph& graph_;
  boost::unordered_flat_map<VertexId, Name> filed_;
  boost::unordered_flat_map<Name, std::vector<VertexId>> landmarks_;
  boost::unordered_flat_set<Name> touched_;
  boost::unordered_flat_set<Name> malformed_;
};

}  // namespace phasor::deadness
