// A NodeDef taken apart and hashed, so that what putting it will read can be fetched early.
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

struct PreparedNode;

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
  /// The node that it names, if that is put shortly before.
  const PreparedNode* earlier = nullptr;
};

struct PreparedNode {
  /// Its own name, then each input.
  std::span<const NodeMention> mentions;
  tf::Definition definition;
  std::uint64_t definition_hash = 0;
  /// One with the same definition, if that is put shortly before.
  const PreparedNode* twin = nullptr;
  /// What putting it has found, which spares later nodes the search.
  mutable VertexId id = VertexId::kNone;
  mutable DefinitionId definition_id = DefinitionId::kNone;

  std::string_view name() const { return mentions.front().text; }
};

/// Flat, so that handing them to another core is cheap, and reusable without allocating.
class PreparedNodes {
 public:
  /// Replaces those that it has. Their views point into `node_defs`, and they must be put in
  /// order. Throws a Refusal.
  void Read(std::span<const std::string_view> node_defs);
  const PreparedNode& operator[](std::size_t index) const { return nodes_[index]; }

 private:
  void FindEarlier();

  std::vector<PreparedNode> nodes_;
  std::vector<NodeMention> mentions_;
  /// The details whose fields were not adjacent.
  std::forward_list<std::string> joined_;
  /// Where each node's mentions end.
  std::vector<std::size_t> ends_;
  tf::NodeParts parts_;
};

}  // namespace phasor
