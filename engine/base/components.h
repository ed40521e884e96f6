// Strongly connected components, by Tarjan's algorithm without recursion.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace phasor {

inline constexpr std::uint32_t kNoParent = std::numeric_limits<std::uint32_t>::max();

/// Finds the components of a graph whose vertices are numbered from 0. `Edges` has
/// `Degree(vertex)` and `Parent(vertex, i)`, which may answer kNoParent to hide an edge.
template <typename Edges>
class ComponentSearch {
 public:
  ComponentSearch(const Edges& edges, std::size_t size) : edges_(edges), low_(size, kUnseen) {}

  bool HasSeen(std::uint32_t vertex) const { return low_[vertex] != kUnseen; }

  /// Calls `emit(members, cyclic)` for each unseen component at or above `root`, parents first.
  template <typename Emit>
  void From(std::uint32_t root, const Emit& emit) {
    if (HasSeen(root)) return;
    Enter(root);
    while (!path_.empty()) {
      Frame& frame = path_.back();
      if (frame.next == edges_.Degree(frame.vertex)) {
        Leave(emit);
        continue;
      }
      const std::uint32_t parent = edges_.Parent(frame.vertex, frame.next);
      if (parent != kNoParent && low_[parent] == kUnseen) {
        Enter(parent);  // The edge is looked at again once the parent is done.
        continue;
      }
      ++frame.next;
      if (parent == kNoParent || low_[parent] == kDone) continue;
      frame.cyclic = true;
      low_[frame.vertex] = std::min(low_[frame.vertex], low_[parent]);
    }
  }

 private:
  static constexpr std::uint32_t kUnseen = 0;
  static constexpr std::uint32_t kDone = std::numeric_limits<std::uint32_t>::max();

  struct Frame {
    std::uint32_t vertex;
    std::uint32_t depth;  // Its place in open_, from 1.
    std::uint32_t next = 0;
    bool cyclic = false;
  };

  void Enter(std::uint32_t vertex) {
    open_.push_back(vertex);
    low_[vertex] = open_.size();
    path_.push_back({vertex, low_[vertex]});
  }

  template <typename Emit>
  void Leave(const Emit& emit) {
    const Frame frame = path_.back();
    path_.pop_back();
    if (low_[frame.vertex] != frame.depth) return;
    const auto members = std::span<const std::uint32_t>(open_).subspan(frame.depth - 1);
    for (const std::uint32_t member : members) low_[member] = kDone;
    emit(members, frame.cyclic);
    open_.resize(frame.depth - 1);
  }

  const Edges& edges_;
  std::vector<std::uint32_t> low_;
  std::vector<std::uint32_t> open_;
  std::vector<Frame> path_;
};

/// A graph made for one search: add each vertex, then its parents.
class LocalGraph {
 public:
  void Reserve(std::size_t vertices) {
    starts_.reserve(vertices + 1);
    parents_.reserve(3 * vertices);
  }
  void AddVertex() { starts_.push_back(starts_.back()); }
  void AddParent(std::uint32_t parent) {
    parents_.push_back(parent);
    ++starts_.back();
  }

  std::uint32_t size() const { return starts_.size() - 1; }
  std::uint32_t Degree(std::uint32_t vertex) const { return starts_[vertex + 1] - starts_[vertex]; }
  std::uint32_t Parent(std::uint32_t vertex, std::uint32_t i) const {
    return parents_[starts_[vertex] + i];
  }

  /// Calls `emit(members, cyclic)` for each component, parents first.
  template <typename Emit>
  void ForEachComponent(const Emit& emit) const {
    ComponentSearch search(*this, size());
    for (std::uint32_t vertex = 0; vertex < size(); ++vertex) search.From(vertex, emit);
  }

  /// A shortest cycle through `vertex`, which must be on one, in the direction that data flows.
  /// It begins and ends with `vertex`.
  std::vector<std::uint32_t> CycleThrough(std::uint32_t vertex) const;

 private:
  std::vector<std::uint32_t> starts_ = {0};
  std::vector<std::uint32_t> parents_;
};

}  // namespace phasor
