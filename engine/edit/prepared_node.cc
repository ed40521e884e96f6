#include "engine/edit/prepared_node.h"

#include <array>

namespace phasor {
namespace {

constexpr std::size_t kNodesAhead = 8;

}  // namespace

void PreparedNodes::Read(std::span<const std::string_view> node_defs) {
  nodes_.clear();
  mentions_.clear();
  joined_.clear();
  ends_.clear();
  for (std::size_t i = 0; i < node_defs.size(); ++i) {
    if (i + kNodesAhead < node_defs.size()) PrefetchStart(std::span(node_defs[i + kNodesAhead]));
    tf::SplitNode(node_defs[i], parts_);
    mentions_.emplace_back(parts_.name);
    for (const std::string_view input : parts_.inputs) mentions_.emplace_back(input);
    ends_.push_back(mentions_.size());
    tf::Definition definition = parts_.definition;
    if (!parts_.scratch.empty()) definition.details = joined_.emplace_front(definition.details);
    nodes_.push_back({{}, definition, DefinitionPool::HashOf(definition)});
  }
  for (std::size_t i = 0, begin = 0; i < nodes_.size(); begin = ends_[i++]) {
    nodes_[i].mentions = std::span(mentions_).subspan(begin, ends_[i] - begin);
  }
  if (nodes_.size() > 1) FindEarlier();
}

void PreparedNodes::FindEarlier() {
  // The latest node for each remainder of a hash. One that is pushed out is only looked up again.
  constexpr std::size_t kRemembered = 4096;
  std::array<const PreparedNode*, kRemembered> by_name{};
  std::array<const PreparedNode*, kRemembered> by_definition{};
  auto mention = mentions_.begin();
  for (PreparedNode& node : nodes_) {
    const std::uint32_t own_hash = mention->hash;
    for (const auto end = mention++ + std::ssize(node.mentions); mention != end; ++mention) {
      const PreparedNode* earlier = by_name[mention->hash % kRemembered];
      if (earlier != nullptr && earlier->name() == mention->tensor.node) mention->earlier = earlier;
    }
    by_name[own_hash % kRemembered] = &node;
    const PreparedNode* twin =
        std::exchange(by_definition[node.definition_hash % kRemembered], &node);
    if (twin != nullptr && twin->definition_hash == node.definition_hash &&
        twin->definition.op == node.definition.op &&
        twin->definition.details == node.definition.details) {
      node.twin = twin;
    }
  }
}

}  // namespace phasor
