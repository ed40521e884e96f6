#include "engine/picture/layer_groups.h"

#include <algorithm>
#include <ranges>

#include "engine/picture/arrows.h"
#include "engine/picture/items.h"
#include "engine/served/layers.h"

namespace phasor::picture {
namespace {

/// Up to this many ops are clearer one by one than by scope.
constexpr std::size_t kMostLooseOps = 60;
/// Every prefix of a name is a scope, which for a long name of many parts is too much to look up.
constexpr std::size_t kLongestGroupScope = 1024;

/// The longest scope that holds both.
std::string_view CommonScope(std::string_view scope, std::string_view name) {
  while (!IsInScope(name, scope)) scope = ScopeOf(scope);
  return scope;
}

}  // namespace

LayerGroups::LayerGroups(served::ServedGraph& served, std::string_view scope)
    : served_(served), graph_(served.graph()), scope_(scope), group_of_(graph_.capacity(), kNoBox) {
  const std::vector<VertexId> needed = FindNeeded();
  std::vector<VertexId> members;
  std::ranges::copy_if(needed, std::back_inserter(members), [this](VertexId node) {
    return IsInScope(served_.ScopedName(node), scope_) && IsDrawn(node);
  });
  FindScopes(needed, members);
  for (const VertexId node : needed) {
    served.engine().state().meter.Poll();
    if (graph_[node].op_class == tf::OpClass::kNextIteration && served.IsWiring(node)) {
      passed_through_[node] = SourceOf(graph_.DataInputs(node).front().endpoint());
    } else if (IsDrawn(node)) {
      Place(node);
    }
    graph_.ForEachReader(node, [this](const Edge& edge) {
      if (graph_.Kind(edge.reader) == VertexKind::kOutput) PlaceAlone(edge.reader, Role::kOutput);
    });
  }
  for (const VertexId input : graph_.All(VertexKind::kInput)) PlaceAlone(input, Role::kInput);
  for (const VertexId output : graph_.All(VertexKind::kOutput)) {
    PlaceAlone(output, Role::kOutput);
    readers_.push_back(output);
  }
  for (LayerGroup& group : groups_) {
    if (group.role == Role::kScope && group.members.size() == 1) group.role = Role::kNode;
  }
}

Endpoint LayerGroups::SourceOf(Endpoint tensor) const {
  const auto found = passed_through_.find(tensor.vertex);
  return found == passed_through_.end() ? tensor : found->second;
}

VertexId LayerGroups::StoreOf(Endpoint tensor) const {
  const auto is_given = [this](Endpoint at) {
    const VertexKind kind = graph_.Kind(graph_.Resolve(at));
    return kind == VertexKind::kFeed || kind == VertexKind::kReplacement;
  };
  const VertexId store = served::StoreBehind(graph_, tensor);
  if (store == VertexId::kNone) return store;
  for (; !is_given(tensor); tensor = graph_.DataInputs(tensor.vertex).front().endpoint()) {
    if (tensor.vertex == store) return store;
  }
  return VertexId::kNone;
}

/// In topological order. What only fills a table is left out.
std::vector<VertexId> LayerGroups::FindNeeded() const {
  std::vector<VertexId> needed;
  VertexSet seen(graph_);
  const auto need = [&](Endpoint tensor) {
    const Endpoint value = {tensor.vertex, std::max(tensor.port, 0)};
    if (seen.Has(tensor.vertex) || graph_.Kind(graph_.Resolve(value)) == VertexKind::kFeed) return;
    seen.Add(tensor.vertex);
    needed.push_back(tensor.vertex);
  };
  for (const VertexKind kind : {VertexKind::kOutput, VertexKind::kReplacement}) {
    for (const VertexId entry : graph_.All(kind)) {
      for (const Edge& edge : graph_.Edges(entry)) need(edge.endpoint());
    }
  }
  if (graph_.Count(VertexKind::kOutput) + graph_.Count(VertexKind::kReplacement) == 0) {
    for (const VertexId node : graph_.All(VertexKind::kNode)) need({node});
  }
  // No edge leads from a body to the node that runs it.
  for (const std::uint32_t index : served_.flat().needed) {
    const served::FlatNode& node = served_.flat().nodes[index];
    if (!node.initializes && served_.flat().IsInBody(index)) {
      need({graph_.Find(VertexKind::kNode, node.name)});
    }
  }
  // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile.
  for (std::size_t at = 0; at < needed.size(); ++at) {
    for (const Edge& input : graph_.Inputs(needed[at])) need(input.endpoint());
  }
  const Order& order = served_.engine().state().order;
  std::ranges::sort(needed, {}, [&](VertexId id) { return order.Label(id); });
  return needed;
}

bool LayerGroups::IsDrawn(VertexId node) const {
  return graph_.Definition(node).op != "NoOp" && StoreOf({node}) == VertexId::kNone;
}

void LayerGroups::FindScopes(std::span<const VertexId> needed, std::span<const VertexId> members) {
  for (const served::Layer& found : ListLayers(served_, needed)) {
    // The layer's own string does not last.
    const auto layer = served_.ScopedName(found.nodes.front()).substr(0, found.scope.size());
    roles_[layer] = Role::kLayer;
    std::string_view outer = ScopeOf(layer);
    while (!outer.empty() && holders_.insert(outer).second) outer = ScopeOf(outer);
  }
  for (const VertexId node : members) {
    const served::FlatNode* flat = served_.Find(node);
    if (flat != nullptr && flat->opened && !flat->wiring) roles_[flat->scoped_name] = Role::kBody;
  }
  std::optional<std::string_view> common;
  std::size_t loose = 0;
  for (const VertexId node : members) {
    loose += ScopeFor(node).empty() ? 1 : 0;
    const std::string_view scope = ScopeOf(served_.ScopedName(node).substr(0, kLongestGroupScope));
    if (scope.size() > scope_.size()) common = CommonScope(common.value_or(scope), scope);
  }
  crowded_ = loose > kMostLooseOps;
  common_scope_ = scope_.empty() ? common.value_or("") : scope_;
  if (scope_.empty() && roles_.contains(common_scope_)) common_scope_ = ScopeOf(common_scope_);
  // A box for all that there is would say nothing.
  for (std::string_view outer = common.value_or(""); !outer.empty(); outer = ScopeOf(outer)) {
    holders_.insert(outer);
  }
}

std::string_view LayerGroups::ScopeFor(VertexId node) const {
  const std::string_view name = served_.ScopedName(node).substr(0, kLongestGroupScope);
  std::string_view other;
  for (std::size_t end = scope_.size(); end < name.size();) {
    end = std::min(name.find('/', end + 1), name.size());
    const std::string_view scope = name.substr(0, end);
    if (roles_.contains(scope)) return scope;
    if (crowded_ && other.empty() && end < name.size() && !holders_.contains(scope)) other = scope;
  }
  return other;
}

void LayerGroups::Place(VertexId node) {
  const bool inside = IsInScope(served_.ScopedName(node), scope_);
  const std::string_view scope = inside ? ScopeFor(node) : "";
  const std::span<const Edge> inputs = graph_.DataInputs(node);
  const bool is_replaced = graph_.Kind(graph_.Resolve({node})) == VertexKind::kReplacement;
  const bool is_between_layers =
      inside ? scope_.empty() && scope.empty() : !served_.ScopedName(node).contains('/');
  if (is_between_layers && graph_[node].op_class == tf::OpClass::kIdentity && !inputs.empty() &&
      !graph_[node].Has(kHasStandIn)) {
    passed_through_[node] = SourceOf(inputs.front().endpoint());
    return;
  }
  readers_.push_back(node);
  if (!inside) return;
  for (const Edge& input : inputs) {
    const VertexId feed = graph_.Resolve(SourceOf(input.endpoint()));
    if (graph_.Kind(feed) != VertexKind::kFeed) continue;
    for (const Edge& role : graph_.Edges(feed).subspan(1)) PlaceAlone(role.source, Role::kInput);
  }
  if (scope.empty()) return PlaceAlone(node, is_replaced ? Role::kAnalyzer : Role::kNode);
  const auto [place, is_new] = by_scope_.try_emplace(scope, groups_.size());
  const auto role = roles_.find(scope);
  if (is_new) groups_.push_back({role != roles_.end() ? role->second : Role::kScope, scope});
  groups_[place->second].members.push_back(node);
  group_of_[std::to_underlying(node)] = place->second;
}

void LayerGroups::PlaceAlone(VertexId id, Role role) {
  if (GroupOf(id) != kNoBox || (!scope_.empty() && !graph_.IsNode(id))) return;
  group_of_[std::to_underlying(id)] = groups_.size();
  groups_.push_back({.role = role, .members = {id}});
}

}  // namespace phasor::picture
