#include "engine/served/served_graph.h"

#include <boost/unordered/unordered_flat_set.hpp>

#include "engine/graph/scan.h"
#include "engine/served/flat_batch.h"

namespace phasor::served {

void ServedGraph::Update(Flattener& flattener, const EntryPoint& entry, FlattenOptions options,
                         const Contents* contents) {
  top_ = nullptr;
  const auto apply = [&] {
    flat_ = flattener.Flatten(entry, options);
    NameNodes(flattener.model().graph(), flat_);
    auto digests = contents != nullptr ? contents->DigestsFor(flat_) : std::vector<DigestEntry>();
    return own_.Apply(FlatBatch(flattener.model(), flat_, std::move(digests), graph()).bytes());
  };
  // A library may hold bodies that are no graphs, such as one whose node is named `@x`.
  if (!apply()) {
    options.open_calls = false;
    OrRefuse(apply());
  }
  scopes_.reset();
  namesakes_.clear();
  indexes_.assign(graph().capacity(), kNoNode);
  for (const std::uint32_t index : flat_.needed) {
    const FlatNode& node = flat_.nodes[index];
    const VertexId id = graph().Find(VertexKind::kNode, node.name);
    indexes_[std::to_underlying(id)] = index;
    if (!node.wiring && node.name != node.own_name) namesakes_[node.own_name].push_back(id);
  }
}

void ServedGraph::StandFor(Engine& top, bool changed) {
  if (changed) *this = {};
  top_ = &top;
}

std::uint32_t ServedGraph::IndexOf(VertexId node) const {
  return std::to_underlying(node) < indexes_.size() ? indexes_[std::to_underlying(node)] : kNoNode;
}

const FlatNode* ServedGraph::Find(VertexId node) const {
  const std::uint32_t index = IndexOf(node);
  return index == kNoNode ? nullptr : &flat_.nodes[index];
}

bool ServedGraph::IsWiring(VertexId node) const {
  const FlatNode* found = Find(node);
  return found != nullptr ? found->wiring : !is_top();
}

VertexId ServedGraph::OriginOf(VertexId node) const {
  if (is_top()) return node;
  return IsWiring(node) ? VertexId::kNone : Find(node)->origin;
}

std::string_view ServedGraph::ScopedName(VertexId node) const {
  const FlatNode* found = Find(node);
  return found != nullptr ? found->scoped_name : graph().Name(node);
}

std::span<const VertexId> ServedGraph::Namesakes(std::string_view own_name) const {
  const auto found = namesakes_.find(own_name);
  return found == namesakes_.end() ? std::span<const VertexId>() : found->second;
}

std::span<const std::string> ServedGraph::ScopesEndingIn(std::string_view part) {
  // Every prefix of a name is a scope, which for a long name of many parts is too much to hold.
  constexpr std::size_t kLongestScope = 1024;
  if (!scopes_) {
    ByName<std::string> scopes;
    boost::unordered_flat_set<std::string_view> seen;
    ForEachNode(graph(), [&](VertexId node) {
      std::string_view scope = ScopedName(node).substr(0, kLongestScope);
      for (std::size_t slash = 0; (slash = scope.rfind('/')) != std::string_view::npos;) {
        scope = scope.substr(0, slash);
        if (!seen.insert(scope).second) break;
        scopes[std::string(scope.substr(scope.rfind('/') + 1))].emplace_back(scope);
      }
    });
    scopes_ = std::move(scopes);
  }
  const auto found = scopes_->find(part);
  return found == scopes_->end() ? std::span<const std::string>() : found->second;
}

}  // namespace phasor::served
