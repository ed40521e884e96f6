// Parsed and hashed NodeDefs. Preparing them reads no graph, so any thread can do it.
#pragma once

#include <cstdint>
#include <forward_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/graph/names.h"
#include "engine/tensorflow/node_def.h"

namespace phasor {

/// `n`, `n:k` or `^n`, with the hash that finds `n`.
struct NodeMention {
  /// Throws a `too-large` Refusal for a port past kMaxPort.
  explicit NodeMention(std::string_view text)
      : text(text),
        tensor(TensorName::Parse(text)),
        hash(Graph::HashOf(VertexKind::kNode, tensor.node)) {}

  std::string_view text;
  TensorName tensor;
  std::uint32_t hash;
};

struct PreparedNode {
  /// Its own name, then each input.
  std::span<const NodeMention> mentions;
  std::string_view node_def;
  tf::Definition definition;
  std::uint64_t definition_hash = 0;

  std::string_view name() const { return mentions.front().text; }
};

/// Stored in flat arrays, which are cheap to hand to another thread and to reuse.
class PreparedNodes {
 public:
  /// Replaces the nodes held. Their views point into `node_defs`. Throws a Refusal.
  void Read(std::span<const std::string_view> node_defs);
  std::span<const PreparedNode> nodes() const { return nodes_; }

 private:
  std::vector<PreparedNode> nodes_;
  std::vector<NodeMention> mentions_;
  /// Joined copies of the details whose fields were not adjacent in their NodeDef.
  std::forward_list<std::string> joined_;
  /// Where each node's mentions end.
  std::vector<std::size_t> ends_;
  tf::NodeParts parts_;
};

}  // namespace phasor
