// A NodeDef taken apart and hashed, so that what putting it will read can be fetched early.
#pragma once

#include <cstdint>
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
      : tensor(TensorName::Parse(text)), hash(Graph::HashOf(VertexKind::kNode, tensor.node)) {}

  TensorName tensor;
  std::uint32_t hash;
};

/// Reusable, so that preparing a million nodes allocates nothing.
struct PreparedNode {
  /// The views point into `node_def`. Throws a Refusal.
  void Read(std::string_view node_def) {
    tf::SplitNode(node_def, parts);
    mentions.clear();
    mentions.emplace_back(parts.name);
    for (const std::string_view input : parts.inputs) mentions.emplace_back(input);
    definition_hash = DefinitionPool::HashOf(parts.definition);
  }

  tf::NodeParts parts;
  /// Its own name, then each input.
  std::vector<NodeMention> mentions;
  std::uint64_t definition_hash = 0;
};

}  // namespace phasor
