// Sets of vertices, and loops over many of them.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/graph/graph.h"

namespace phasor {

/// A bit set of vertices. It cannot hold vertices that are added to the graph later.
class VertexSet {
 public:
  VertexSet() = default;
  explicit VertexSet(std::size_t capacity) : words_((capacity + kBits - 1) / kBits) {}
  explicit VertexSet(const Graph& graph) : VertexSet(graph.capacity()) {}

  bool Has(VertexId id) const { return Word(id) < words_.size() && (words_[Word(id)] & Bit(id)); }
  void Add(VertexId id) { words_[Word(id)] |= Bit(id); }
  void Remove(VertexId id) { words_[Word(id)] &= ~Bit(id); }
  std::size_t bytes() const { return words_.size() * sizeof(std::uint64_t); }

  /// Visits the members in order of id.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    for (std::size_t word = 0; word < words_.size(); ++word) {
      for (std::uint64_t bits = words_[word]; bits != 0; bits &= bits - 1) {
        visit(static_cast<VertexId>(word * kBits + std::countr_zero(bits)));
      }
    }
  }

 private:
  static constexpr std::size_t kBits = 64;
  static std::size_t Word(VertexId id) { return static_cast<std::size_t>(id) / kBits; }
  static std::uint64_t Bit(VertexId id) {
    return std::uint64_t{1} << static_cast<std::size_t>(id) % kBits;
  }

  std::vector<std::uint64_t> words_;
};

/// Visits every node, in order of id.
template <typename Visit>
void ForEachNode(const Graph& graph, const Visit& visit) {
  for (std::uint32_t slot = 1; slot < graph.capacity(); ++slot) {
    if (graph.IsNode(VertexId{slot})) visit(VertexId{slot});
  }
}

/// Visits these vertices, and prefetches the names and edges of those to come.
template <typename Visit>
void ForEachOf(const Graph& graph, std::span<const VertexId> ids, const Visit& visit) {
  constexpr std::size_t kAhead = 16;
  const auto is_in_graph = [&](std::size_t i) {
    return i < ids.size() && static_cast<std::uint32_t>(ids[i]) < graph.capacity();
  };
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (is_in_graph(i + 2 * kAhead)) graph.Prefetch(ids[i + 2 * kAhead]);
    if (is_in_graph(i + kAhead)) {
      PrefetchLine(graph.Edges(ids[i + kAhead]).data());
      PrefetchLine(graph.Name(ids[i + kAhead]).data());
    }
    visit(ids[i]);
  }
}

}  // namespace phasor
