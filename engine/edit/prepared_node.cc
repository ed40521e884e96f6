#include "engine/edit/prepared_node.h"

namespace phasor {

void PreparedNodes::Read(std::span<const std::string_view> node_defs) {
  nodes_.clear();
  mentions_.clear();
  joined_.clear();
  ends_.clear();
  for (const std::string_view node_def : node_defs) {
    tf::SplitNode(node_def, parts_);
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
}

}  // namespace phasor
