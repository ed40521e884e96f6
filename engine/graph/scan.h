// Loops over many vertices. A file's nodes may lie in any order, so these fetch memory some steps
// before they need it.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/graph/graph.h"

namespace phasor {

inline constexpr std::size_t kScanAhead = 16;

/// A bit for each vertex. Those that were added after it was made are not in it.
class VertexSet {
 public:
  VertexSet() = default;
  explicit VertexSet(std::size_t capacity) : words_((capacity + kBits - 1) / kBits) {}
  explicit VertexSet(const Graph& graph) : VertexSet(graph.capacity()) {}

  bool Has(VertexId id) const { return Word(id) < words_.size() && (words_[Word(id)] & Bit(id)); }
  void Add(VertexId id) { words_[Word(id)] |= Bit(id); }
  void Remove(VertexId id) { words_[Word(id)] &= ~Bit(id); }
  std::size_t bytes() const { return words_.size() * sizeof(std::uint64_t); }

  /// In the order of their slots.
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

/// Visits every slot from 1 on, free ones too, for work that reads their edges.
template <typename Visit>
void ForEachSlot(const Graph& graph, const Visit& visit) {
  const std::uint32_t end = graph.capacity();
  for (std::uint32_t slot = 1; slot < end; ++slot) {
    if (slot + kScanAhead < end) {
      PrefetchLine(graph.Edges(static_cast<VertexId>(slot + kScanAhead)).data());
    }
    visit(VertexId{slot});
  }
}

/// The same for every node.
template <typename Visit>
void ForEachNode(const Graph& graph, const Visit& visit) {
  ForEachSlot(graph, [&](VertexId id) {
    if (graph.IsNode(id)) visit(id);
  });
}

/// Visits these vertices, for work that reads their edges or names.
template <typename Visit>
void ForEachOf(const Graph& graph, std::span<const VertexId> ids, const Visit& visit) {
  const auto is_ahead = [&](std::size_t i) {
    return i < ids.size() && static_cast<std::uint32_t>(ids[i]) < graph.capacity();
  };
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (is_ahead(i + 2 * kScanAhead)) graph.PrefetchVertex(ids[i + 2 * kScanAhead]);
    if (is_ahead(i + kScanAhead)) {
      PrefetchLine(graph.Edges(ids[i + kScanAhead]).data());
      PrefetchLine(graph.Name(ids[i + kScanAhead]).data());
    }
    visit(ids[i]);
  }
}

}  // namespace phasor
