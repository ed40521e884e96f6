// Hands a load its nodes in order, each taken apart on another thread and with its cache misses
// already under way.
#pragma once

#include <array>
#include <future>
#include <span>
#include <string_view>
#include <vector>

#include "engine/edit/prepared_node.h"

namespace phasor {

/// Only the caller's thread reads the graph. A small file starts no other.
class NodeConveyor {
 public:
  NodeConveyor(const Graph& graph, std::span<const std::string_view> node_defs);

  /// Valid until the next call. Throws a Refusal if this node, or a later one, is malformed.
  const PreparedNode& Next();

 private:
  static constexpr std::size_t kBlockNodes = 2048;
  static constexpr std::size_t kBlocks = 4;
  /// How many nodes lie between one step of fetching and the next.
  static constexpr std::size_t kGap = 4;

  /// On lines of its own, which only the thread that fills it writes.
  struct alignas(64) Block {
    PreparedNodes nodes;
    /// Last, so that its thread has ended before the nodes do.
    std::future<void> prepared;
  };

  void Prepare(std::size_t block);
  void FetchAhead();
  const PreparedNode& At(std::size_t index) const {
    return blocks_[index / kBlockNodes % kBlocks].nodes[index % kBlockNodes];
  }

  const Graph& graph_;
  std::span<const std::string_view> node_defs_;
  std::array<Block, kBlocks> blocks_;
  /// For the latest nodes, what are probably the vertices that they mention.
  std::array<std::vector<VertexId>, 2 * kGap> found_;
  std::size_t next_ = 0;
  std::size_t fetched_ = 0;
};

}  // namespace phasor
