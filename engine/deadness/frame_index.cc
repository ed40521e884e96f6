#include "engine/deadness/frame_index.h"

#include <algorithm>

#include "engine/base/components.h"
#include "engine/base/sorted.h"

namespace phasor::deadness {
namespace {

using Kind = Role::Kind;

void KeepLeast(std::optional<std::string>& least, std::optional<std::string> message) {
  if (message && (!least || *message < *least)) least = std::move(message);
}

}  // namespace

FrameId FrameIndex::FrameOf(VertexId node) const {
  const bool leaves = graph_[node].op_class == tf::OpClass::kExit && !graph_.Inputs(node).empty();
  return liveness_.SignalOf(leaves ? graph_.Inputs(node).front().source : node).frame;
}

std::optional<FrameIndex::Name> FrameIndex::NameFor(VertexId id) const {
  if (!graph_.Exists(id) || !graph_.IsNode(id)) return std::nullopt;
  const Role role = liveness_.RoleOf(id);
  const bool is_frame_node = role.IsEnter() || role.kind == Kind::kExit ||
                             role.kind == Kind::kNextIteration || role.kind == Kind::kLoopCond;
  if (!is_frame_node || liveness_.SignalOf(id).frame == FrameId::kBroken) return std::nullopt;
  return liveness_.formulas()[FrameOf(id)].digest;
}

void FrameIndex::Update(VertexId id) {
  const std::optional<Name> name = NameFor(id);
  if (const auto old = filed_.find(id); old != filed_.end()) {
    touched_.insert(old->second);
    if (old->second == name) return;
    filed_.erase(old);
  }
  if (!name) return;
  filed_.emplace(id, *name);
  frame_nodes_[*name].push_back(id);
  touched_.insert(*name);
}

void FrameIndex::Tidy() {
  for (const Name name : std::exchange(touched_, {})) {
    std::vector<VertexId>& frame_nodes = frame_nodes_[name];
    std::erase_if(frame_nodes, [&](VertexId id) {
      const auto filed = filed_.find(id);
      return filed == filed_.end() || filed->second != name;
    });
    // A node that left the frame and came back since the last call is listed twice.
    SortUnique(frame_nodes);
    SetMembership(malformed_, name, Check(frame_nodes).has_value());
    if (frame_nodes.empty()) frame_nodes_.erase(name);
  }
}

void FrameIndex::Clear() {
  filed_.clear();
  frame_nodes_.clear();
  touched_.clear();
  malformed_.clear();
}

std::span<const VertexId> FrameIndex::FrameNodes(FrameId frame) const {
  const auto found = frame_nodes_.find(liveness_.formulas()[frame].digest);
  return found == frame_nodes_.end() ? std::span<const VertexId>() : found->second;
}

// The order rises along edges, so a cycle must somewhere go from an Enter to an earlier Exit.
std::vector<VertexId> FrameIndex::EarlyExits(const Order& order) const {
  std::vector<VertexId> exits;
  for (const auto& [name, frame_nodes] : frame_nodes_) {
    std::uint64_t last_enter = 0;
    for (const VertexId id : frame_nodes) {
      if (graph_[id].op_class != tf::OpClass::kEnter) continue;
      last_enter = std::max(last_enter, order.Label(id));
    }
    std::ranges::copy_if(frame_nodes, std::back_inserter(exits), [&](VertexId id) {
      if (graph_[id].op_class != tf::OpClass::kExit || order.Label(id) > last_enter) return false;
      bool consumed = false;
      graph_.ForEachConsumer(id, [&](const Edge&) { consumed = true; });
      return consumed;
    });
  }
  return exits;
}

std::string FrameIndex::Describe(FrameId frame) const {
  for (const VertexId id : FrameNodes(frame)) {
    if (graph_[id].op_class != tf::OpClass::kEnter) continue;
    return std::format("frame '{}'", FrameNameOf(graph_.Definition(id)));
  }
  return "no frame";
}

std::optional<std::string> FrameIndex::Check(std::span<const VertexId> frame_nodes) const {
  const auto is_condition = [&](VertexId id) {
    // TensorFlow lets the counters that it adds for gradients have conditions of their own.
    return liveness_.RoleOf(id).kind == Kind::kLoopCond &&
           graph_.Name(id).find("LoopCounter") == std::string_view::npos;
  };
  const auto in_first_frame = [&](VertexId id) { return FrameOf(id) == FrameOf(frame_nodes[0]); };
  if (std::ranges::all_of(frame_nodes, in_first_frame) &&
      std::ranges::count_if(frame_nodes, is_condition) < 2) {
    return std::nullopt;
  }

  std::vector<VertexId> sorted(frame_nodes.begin(), frame_nodes.end());
  std::ranges::sort(sorted, {}, [&](VertexId id) { return graph_.Name(id); });
  const auto parent = [&](VertexId id) { return liveness_.formulas()[FrameOf(id)].parent; };
  VertexId enter = VertexId::kNone;
  VertexId condition = VertexId::kNone;
  for (const VertexId id : sorted) {
    if (graph_[id].op_class == tf::OpClass::kEnter) {
      if (enter == VertexId::kNone) enter = id;
      if (parent(id) == parent(enter)) continue;
      return std::format(
          "{} is entered from {} by '{}', but from {} by '{}'; give each loop a frame_name of its "
          "own",
          Describe(FrameOf(id)), Describe(parent(enter)), graph_.Name(enter), Describe(parent(id)),
          graph_.Name(id));
    }
    if (!is_condition(id)) continue;
    if (condition != VertexId::kNone) {
      return std::format(
          "the LoopCond nodes '{}' and '{}' are both in {}; give each loop one LoopCond, and a "
          "frame_name of its own",
          graph_.Name(condition), graph_.Name(id), Describe(FrameOf(id)));
    }
    condition = id;
  }
  return std::nullopt;
}

std::optional<std::string> FrameIndex::FindMalformed() const {
  std::optional<std::string> least;
  for (const Name name : malformed_) KeepLeast(least, Check(frame_nodes_.at(name)));
  return least;
}

// Looks for a cycle in the graph that has one vertex for each outermost loop.
std::optional<std::string> FrameIndex::FindCircular(std::span<const VertexId> starts) const {
  if (frame_nodes_.empty()) return std::nullopt;
  const Formulas& formulas = liveness_.formulas();
  // Either a node outside all loops, or a loop's frame, whose vertex is then kNone.
  using Place = std::pair<VertexId, FrameId>;
  std::vector<Place> places;
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> numbers;
  const auto number = [&](VertexId node, FrameId frame) {
    if (frame != FrameId::kRoot) node = VertexId::kNone;
    const std::uint64_t key =
        static_cast<std::uint64_t>(frame) << 32 | static_cast<std::uint64_t>(node);
    const auto [found, added] = numbers.try_emplace(key, places.size());
    if (added) places.emplace_back(node, frame);
    return found->second;
  };
  for (const VertexId id : starts) {
    if (graph_.Exists(id) && graph_.IsNode(id) && formulas[FrameOf(id)].depth <= 1) {
      number(id, FrameOf(id));
    }
  }

  LocalGraph reversed;
  while (reversed.size() < places.size()) {
    const auto [node, frame] = places[reversed.size()];
    reversed.AddVertex();
    const auto add_consumers = [&](VertexId source) {
      graph_.ForEachConsumer(source, [&](const Edge& edge) {
        if (!edge.IsInput() || graph_.IsBackEdge(edge)) return;
        reversed.AddParent(number(edge.reader, liveness_.SignalOf(edge.reader).frame));
      });
    };
    if (node != VertexId::kNone) {
      add_consumers(node);
      continue;
    }
    for (const VertexId id : FrameNodes(frame)) {
      if (graph_[id].op_class == tf::OpClass::kExit) add_consumers(id);
    }
  }

  std::optional<std::string> least;
  reversed.ForEachComponent([&](std::span<const std::uint32_t> component, bool cyclic) {
    for (const std::uint32_t member : component) {
      if (!cyclic || places[member].first != VertexId::kNone) continue;
      KeepLeast(least,
                std::format("an Enter of {} depends on an Exit of the same frame, so the loop "
                            "could never begin; give each loop a frame_name of its own",
                            Describe(places[member].second)));
    }
  });
  return least;
}

}  // namespace phasor::deadness
