// Warms the processor's caches for edits that are about to be applied.
//
// On a large graph an edit spends most of its time waiting for one cache miss after another: the
// index, the vertex, then what that points to. Here the misses of many edits overlap.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "engine/edit/encoding.h"
#include "engine/edit/prepared_node.h"
#include "engine/engine.h"

namespace phasor {

/// How many small batches, or edits of a large one, are best fetched together.
inline constexpr std::uint32_t kLookAhead = 32;

/// Changes nothing. It looks at the first kLookAhead edits of each batch.
void Prefetch(const EngineState& state, std::span<const std::string_view> batches);

/// Call it before each of many entries is declared, with that one and those to come.
void PrefetchEntries(const Graph& graph, std::span<const Entry> entries);

/// Hands out a file's nodes in order, each with its misses already under way.
class NodeConveyor {
 public:
  NodeConveyor(const Graph& graph, std::span<const std::string_view> node_defs);

  /// Valid until the next call. Throws a Refusal if this node, or one soon after, is malformed.
  const PreparedNode& Next();

 private:
  /// How many nodes lie between one step and the next.
  static constexpr std::size_t kGap = 5;

  struct Stage {
    PreparedNode node;
    /// What are probably the vertices of its mentions.
    std::vector<VertexId> found;
  };

  void Advance();

  const Graph& graph_;
  std::span<const std::string_view> node_defs_;
  std::array<Stage, 3 * kGap + 1> stages_;
  std::size_t steps_ = 0;
};

}  // namespace phasor
