// Warms the processor's caches, and the memory, for edits that are about to be applied.
//
// On a large graph an edit spends most of its time waiting for one cache miss after another: the
// index, the vertex, then what that points to. Here the misses of many edits overlap.
#pragma once

#include <span>
#include <string_view>

#include "engine/base/beside.h"
#include "engine/edit/encoding.h"
#include "engine/engine.h"
#include "engine/order/order.h"

namespace phasor {

/// How many small batches, or edits of a large one, are best fetched together.
inline constexpr std::uint32_t kLookAhead = 32;

/// Changes nothing. It looks at the first kLookAhead edits of each batch.
void Prefetch(const EngineState& state, std::span<const std::string_view> batches);
/// Its last steps, for the vertices that it has found.
void PrefetchEdited(const Graph& graph, const Order& order, std::span<const VertexId> ids);

/// Call it before each of many entries is declared, with that one and those to come.
void PrefetchEntries(const Graph& graph, std::span<const Entry> entries);

/// Takes the page faults of a growing graph on another thread.
class Prefaulter {
 public:
  explicit Prefaulter(const Graph& graph);
  /// Call it for each vertex that may have been added.
  void Step() {
    if (++steps_ % kStepsPerLook == 0) Look();
  }

 private:
  static constexpr std::size_t kStepsPerLook = 1024;
  void Look();

  const Graph& graph_;
  std::size_t steps_ = 0;
  std::uint32_t seen_vertices_;
  Chore faulting_;
};

}  // namespace phasor
