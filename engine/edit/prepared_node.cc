#include "engine/edit/prepared_node.h"

namespace phasor {

void PreparedNodes::Read(std::span<const std::string_view> node_defs) {
  // After PlanLayout(), consecutive nodes lie far apart in the file.
  constexpr std::size_t kNodesAhead = 8;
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
    nodes_.push_back({{}, node_defs[i], definition, DefinitionPool::HashOf(definition)});
  }
  for (std::size_t i = 0, begin = 0; i < nodes_.size(); begin = ends_[i++]) {
    nodes_[i].mentions = std::span(mentions_).subspan(begin, ends_[i] - begin);
  }
}

}  // namespace phasor
