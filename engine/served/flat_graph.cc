#include "engine/served/flat_graph.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <format>

namespace phasor::served {
namespace {

/// Calls can nest without end, so a longer prefix is cut short and numbered.
constexpr std::size_t kLongestPrefix = 512;

enum class Prefix : std::uint8_t { kNone, kOwnCall, kAllCalls };

std::string Bounded(std::string prefix, std::string_view last, std::size_t number) {
  if (prefix.size() <= kLongestPrefix) return prefix;
  return std::format("{}_{}/", last.size() < kLongestPrefix / 2 ? last : "call", number);
}

class Namer {
 public:
  Namer(const Graph& graph, FlatGraph& flat) : graph_(graph), flat_(flat), places_(1) {
    for (std::size_t frame = 1; frame < flat.frames.size(); ++frame) {
      places_.push_back(PlaceOf(frame));
    }
  }

  /// A body's nodes are named after their node, so each depth is named before the next.
  void Run() {
    std::vector<std::vector<std::uint32_t>> by_depth;
    for (const std::uint32_t index : flat_.needed) {
      FlatNode& node = flat_.nodes[index];
      if (node.origin != VertexId::kNone) {
        node.name = node.scoped_name = node.own_name;
        continue;
      }
      const std::size_t depth = places_[node.frame].depth;
      if (depth >= by_depth.size()) by_depth.resize(depth + 1);
      by_depth[depth].push_back(index);
    }
    for (std::vector<std::uint32_t>& pending : by_depth) {
      for (const std::uint32_t index : pending) Scope(flat_.nodes[index]);
      for (const Prefix prefix : {Prefix::kNone, Prefix::kOwnCall, Prefix::kAllCalls}) {
        Settle(pending, prefix);
      }
      for (const std::uint32_t index : pending) Number(flat_.nodes[index]);
    }
  }

 private:
  /// Prefixes end in a slash, and begin inside the nearest body.
  struct Place {
    std::uint32_t body_of = kNoNode;
    std::size_t depth = 0;
    std::string own_call;
    std::string all_calls;
    std::string scopes;
  };

  Place PlaceOf(std::size_t index) const {
    const Frame& frame = flat_.frames[index];
    const FlatNode& caller = flat_.nodes[frame.caller];
    const Place& outer = places_[caller.frame];
    if (!frame.attr.empty()) {
      return {frame.caller, outer.depth + 1, frame.attr + '/', frame.attr + '/', ""};
    }
    const std::string call(NameInBody(caller));
    const std::string scope = call.substr(0, call.rfind('/') + 1);
    return {outer.body_of, outer.depth, call + '/',
            Bounded(outer.all_calls + call + '/', call, index),
            Bounded(outer.scopes + scope, call, index)};
  }

  /// TensorFlow already begins the names in a body with its node's.
  std::string_view NameInBody(const FlatNode& node) const {
    const std::string_view name = node.own_name;
    const std::uint32_t owner = places_[node.frame].body_of;
    if (owner == kNoNode) return name;
    const std::string& outer = flat_.nodes[owner].own_name;
    const bool repeats = name.starts_with(outer) && name.substr(outer.size()).starts_with('/');
    return repeats ? name.substr(outer.size() + 1) : name;
  }

  std::string Under(const FlatNode& node, std::string FlatNode::* outer,
                    std::string_view prefix) const {
    std::string name;
    if (const std::uint32_t owner = places_[node.frame].body_of; owner != kNoNode) {
      name = Bounded(flat_.nodes[owner].*outer + '/', flat_.nodes[owner].own_name, owner);
    }
    return name.append(prefix).append(NameInBody(node));
  }

  void Scope(FlatNode& node) const {
    node.scoped_name = Under(node, &FlatNode::scoped_name, places_[node.frame].scopes);
  }

  bool IsTaken(std::string_view name) const {
    return taken_.contains(name) || graph_.Find(VertexKind::kNode, name) != VertexId::kNone;
  }

  void Settle(std::vector<std::uint32_t>& pending, Prefix prefix) {
    boost::unordered_flat_map<std::string_view, std::uint32_t> claims;
    for (const std::uint32_t index : pending) {
      FlatNode& node = flat_.nodes[index];
      const Place& place = places_[node.frame];
      node.name = Under(node, &FlatNode::name,
                        prefix == Prefix::kNone      ? std::string_view()
                        : prefix == Prefix::kOwnCall ? place.own_call
                                                     : place.all_calls);
      ++claims[node.name];
    }
    std::erase_if(pending, [&](std::uint32_t index) {
      const std::string& name = flat_.nodes[index].name;
      return claims[name] == 1 && !IsTaken(name) && taken_.insert(name).second;
    });
  }

  void Number(FlatNode& node) {
    const std::string stem = node.name;
    while (IsTaken(node.name)) node.name = std::format("{}_{}", stem, ++counters_[stem]);
    taken_.insert(node.name);
  }

  const Graph& graph_;
  FlatGraph& flat_;
  std::vector<Place> places_;
  boost::unordered_flat_set<std::string_view> taken_;
  boost::unordered_flat_map<std::string, std::uint32_t> counters_;
};

}  // namespace

std::vector<std::string> FlatGraph::PathOf(std::uint32_t node) const {
  std::vector<std::string> path;
  for (; node != kNoNode; node = frames[nodes[node].frame].caller) {
    path.push_back(nodes[node].own_name);
  }
  std::ranges::reverse(path);
  return path;
}

bool FlatGraph::IsInBody(std::uint32_t node) const {
  for (; node != kNoNode; node = frames[nodes[node].frame].caller) {
    if (!frames[nodes[node].frame].attr.empty()) return true;
  }
  return false;
}

void NameNodes(const Graph& graph, FlatGraph& flat) { Namer(graph, flat).Run(); }

}  // namespace phasor::served
