// The picture of a name scope: a box for each name directly inside it.

#include <boost/unordered/unordered_flat_map.hpp>
#include <numeric>

#include "engine/picture/arrows.h"
#include "engine/picture/items.h"
#include "engine/progress.h"

namespace phasor::picture {
namespace {

constexpr std::size_t kMostUnfolded = 20;
constexpr std::size_t kMostBoxes = 40;
constexpr std::size_t kMostArrows = 160;
constexpr std::size_t kMostMembers = 12;
constexpr std::size_t kOpsNamed = 2;
constexpr std::uint32_t kNoGroup = ~0U;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

/// TensorFlow names the first of a kind "layer", and later ones "layer_1" and so on.
constexpr std::string_view kAnySuffix = "_*";

/// "block*" for "block3", and also for "block3_12". Answers whether there was such a suffix.
bool FoldNumbers(std::string_view segment, std::string& folded) {
  folded.clear();
  for (std::size_t i = 0; i < segment.size(); ++i) {
    if (!IsDigit(segment[i])) {
      folded += segment[i];
    } else if (i == 0 || !IsDigit(segment[i - 1])) {
      folded += '*';
    }
  }
  const std::size_t size = folded.size();
  while (folded.size() > kAnySuffix.size() && folded.ends_with(kAnySuffix)) {
    folded.resize(folded.size() - kAnySuffix.size());
  }
  return folded.size() < size;
}

/// What follows the scope in a name: nothing if it lies outside, "" if it is the scope itself.
std::optional<std::string_view> Below(std::string_view scope, std::string_view name) {
  std::size_t at = 0;
  const auto skip_number = [&] {
    while (at < name.size() && IsDigit(name[at])) ++at;
  };
  for (std::string_view rest = scope; !rest.empty(); rest.remove_prefix(1)) {
    if (rest == kAnySuffix || rest.starts_with("_*/")) {
      while (at + 1 < name.size() && name[at] == '_' && IsDigit(name[at + 1])) {
        ++at;
        skip_number();
      }
      rest.remove_prefix(1);
    } else if (at < name.size() && rest[0] == '*' && IsDigit(name[at])) {
      skip_number();
    } else if (at == name.size() || name[at++] != rest[0]) {
      return std::nullopt;
    }
  }
  if (scope.empty() || at == name.size()) return name.substr(at);
  return name[at] == '/' ? std::optional(name.substr(at + 1)) : std::nullopt;
}

/// The nodes that share a box.
struct Group {
  /// Of the first node, and folded.
  std::string_view segment;
  std::string family;
  VertexId first = VertexId::kNone;
  std::uint32_t nodes = 0;
  bool varied = false;
  bool suffixed = false;
  bool nested = false;
  /// It holds whatever had no room for a box of its own.
  bool rest = false;
  State state = State::kOutside;
  /// The first few.
  std::vector<VertexId> members;
  boost::unordered_flat_map<std::string_view, std::uint32_t> ops;
};

class ScopeMap {
 public:
  ScopeMap(Engine& engine, std::string_view scope)
      : engine_(engine), state_(engine.state()), graph_(state_.graph), scope_(scope) {}

  Picture Draw(bool ends) {
    if (!Sort(/*fold=*/false)) Sort(/*fold=*/true);
    if (groups_.empty() && !scope_.empty()) {
      Refuse(ErrorKind::kUnknownNode, "there is no node in the scope '{}'; '/' is the top", scope_);
    }
    const std::vector<std::uint32_t> box_of = KeepLargest();
    const auto box = [&](VertexId node) {
      const std::uint32_t group = group_of_[static_cast<std::size_t>(node)];
      return group == kNoGroup ? kNoBox : box_of[group];
    };
    for (const VertexId node : graph_.All(VertexKind::kNode)) {
      if (box(node) == kNoBox) continue;
      Group& group = groups_[box(node)];
      if (group.members.size() < kMostMembers) group.members.push_back(node);
      ++group.ops[graph_.Definition(node).op];
      const Findings findings = state_.readiness.Of(graph_.Resolve({node, kControlPort}));
      group.state = std::max(group.state, states_.Of(findings));
    }

    Picture picture;
    const TensorTypes types(engine_, graph_);
    for (const Group& group : groups_) {
      picture.boxes.push_back(BoxOf(group));
      if (group.nodes == 1) picture.boxes.back().outputs = types.OutputsOf(group.first, 1);
      picture.complete = picture.complete && !group.rest;
    }
    Arrows arrows(types, picture);
    for (const VertexId node : graph_.All(VertexKind::kNode)) {
      const std::uint32_t to = box(node);
      for (const Edge& edge : graph_.Inputs(node)) {
        const std::uint32_t from = box(edge.source);
        if (from == to || (!ends && (from == kNoBox || to == kNoBox))) continue;
        arrows.Join(from, to, Flow::Of(graph_, edge));
      }
    }
    for (const VertexId output : graph_.All(VertexKind::kOutput)) {
      for (const Edge& edge : graph_.Edges(output)) {
        if (ends && !scope_.empty()) arrows.Join(box(edge.source), kNoBox, Flow::Of(graph_, edge));
      }
    }
    arrows.Finish(kMostArrows);
    return picture;
  }

 private:
  /// Puts each node in a group. Without `fold`, gives up once there are too many.
  bool Sort(bool fold) {
    groups_.clear();
    group_of_.assign(graph_.capacity(), kNoGroup);
    boost::unordered_flat_map<std::string, std::uint32_t> by_family;
    std::string family;
    std::string_view previous;
    std::uint32_t index = kNoGroup;
    for (const VertexId node : graph_.All(VertexKind::kNode)) {
      const std::optional<std::string_view> below = Below(scope_, graph_.Name(node));
      if (!below) continue;
      const std::string_view segment = below->substr(0, below->find('/'));
      if (index == kNoGroup || segment != previous) {
        state_.meter.Poll();
        previous = segment;
        if (!fold) family = segment;
        const bool suffixed = fold && FoldNumbers(segment, family);
        index = by_family.try_emplace(family, groups_.size()).first->second;
        if (index == groups_.size()) groups_.push_back({segment, family, node});
        if (!fold && groups_.size() > kMostUnfolded) return false;
        if (segment != groups_[index].segment) groups_[index].varied = true;
        if (suffixed) groups_[index].suffixed = true;
      }
      group_of_[static_cast<std::size_t>(node)] = index;
      ++groups_[index].nodes;
      if (segment.size() < below->size()) groups_[index].nested = true;
    }
    return true;
  }

  /// Merges the smallest groups into one if there are too many. Answers each one's new place.
  std::vector<std::uint32_t> KeepLargest() {
    std::vector<std::uint32_t> places(groups_.size());
    std::iota(places.begin(), places.end(), 0);
    if (groups_.size() <= kMostBoxes) return places;

    std::vector<std::uint32_t> largest = places;
    std::ranges::stable_sort(largest, std::greater(),
                             [this](std::uint32_t index) { return groups_[index].nodes; });
    std::ranges::sort(largest.begin(), largest.begin() + kMostBoxes - 1);
    std::vector<Group> kept(kMostBoxes);
    kept.back() = {.family = Counted(groups_.size() - kMostBoxes + 1, "other name"),
                   .first = groups_[largest[kMostBoxes - 1]].first,
                   .varied = true,
                   .rest = true};
    for (std::size_t rank = 0; const std::uint32_t index : largest) {
      places[index] = std::min(rank++, kMostBoxes - 1);
      Group& group = kept[places[index]];
      if (group.rest) {
        group.nodes += groups_[index].nodes;
      } else {
        group = groups_[index];
      }
    }
    groups_ = std::move(kept);
    return places;
  }

  static std::string CommonestOps(const Group& group) {
    std::vector<std::pair<std::uint32_t, std::string_view>> ops;
    for (const auto& [op, nodes] : group.ops) ops.emplace_back(~nodes, op);
    std::ranges::sort(ops);
    std::string text(ops[0].second);
    for (std::size_t i = 1; i < std::min(ops.size(), kOpsNamed); ++i) {
      text.append(", ").append(ops[i].second);
    }
    return ops.size() > kOpsNamed ? text + ", …" : text;
  }

  Box BoxOf(const Group& group) {
    Box box = {states_.ItemOf(group.first)};
    box.title = group.varied ? group.family : group.segment;
    if (group.varied && group.suffixed) box.title += kAnySuffix;
    if (box.title.empty()) box.title = scope_.substr(scope_.rfind('/') + 1);
    box.subtitle = CommonestOps(group);
    box.nodes = group.nodes;
    if (group.nodes == 1) {
      AddRole(graph_, group.first, box);
      if (!box.label.empty()) box.title = box.label;
      return box;
    }
    box.state = group.state;
    box.stale = false;
    box.label.clear();
    if (group.nested && !group.segment.empty()) {
      box.role = Role::kScope;
      box.scope = scope_.empty() ? box.title : std::format("{}/{}", scope_, box.title);
    } else {
      for (const VertexId node : group.members) box.results.first.push_back(states_.ItemOf(node));
      box.results.count = group.nodes;
    }
    return box;
  }

  Engine& engine_;
  EngineState& state_;
  const Graph& graph_;
  NodeStates states_{engine_};
  std::string_view scope_;
  std::vector<Group> groups_;
  /// By VertexId: the group that Sort() gave it.
  std::vector<std::uint32_t> group_of_;
};

}  // namespace

Picture DrawScope(Engine& engine, std::string_view scope, bool ends) {
  Settle(engine.state());
  if (scope.ends_with('/')) scope.remove_suffix(1);
  return ScopeMap(engine, scope).Draw(ends);
}

}  // namespace phasor::picture
