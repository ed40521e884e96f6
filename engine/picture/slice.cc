// Pictures of single nodes.

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <map>

#include "engine/graph/names.h"
#include "engine/picture/arrows.h"
#include "engine/picture/items.h"
#include "engine/progress.h"
#include "engine/served/locate.h"
#include "engine/served/served.h"

namespace phasor::picture {
namespace {

constexpr std::size_t kMostPathSteps = 60;
constexpr std::uint32_t kFansUnfolded = 4;

enum class Side : std::uint8_t { kUpstream, kDownstream };

/// Visits a Flow for each input of a node, and for what fills it in.
template <typename Visit>
void ForEachUpstream(const Graph& graph, VertexId node, const Visit& visit) {
  for (const Edge& edge : graph.Inputs(node)) visit(Flow::Of(graph, edge));
  if (!graph[node].Has(kHasStandIn) && !graph[node].Has(kFilled)) return;
  graph.ForEachChild(node, [&](const Edge& owner) {
    if (owner.kind != EdgeKind::kOwner || graph.Kind(owner.reader) == VertexKind::kFeed) return;
    for (const Edge& edge : graph.Edges(owner.reader).subspan(1)) {
      visit(Flow{.tensor = {NodeOf(graph, edge.source)}, .reader = node, .line = Line::kFills});
    }
  });
}

/// Visits each node for which ForEachUpstream() visits this one.
template <typename Visit>
void ForEachDownstream(const Graph& graph, VertexId node, const Visit& visit) {
  graph.ForEachReader(node, [&](const Edge& edge) {
    const VertexKind kind = graph.Kind(edge.reader);
    if (kind == VertexKind::kNode || kind == VertexKind::kReplacement) {
      visit(NodeOf(graph, edge.reader));
    } else if (kind == VertexKind::kInitializer && graph.SlotOf(edge) == 0) {
      graph.ForEachChild(edge.reader, [&](const Edge& role) { visit(NodeOf(graph, role.reader)); });
    }
  });
}

bool Has(const Graph& graph, std::string_view target) {
  return !TryResolveTarget(graph, target).empty();
}

/// The top level or a served graph. Rewrites the names in `around` to those that it has.
Engine& GraphToDraw(Engine& engine, SliceRequest& request) {
  // Only the top level knows why a target waits.
  if (!request.why.empty()) return engine;
  std::vector<std::string*> names;
  names.reserve(request.around.size());
  for (std::string& name : request.around) names.push_back(&name);
  Engine& holder = LocateAll(engine, names);
  if (&holder != &engine || !request.inside) return holder;
  served::ServedGraph& served = served::ServedGraphOf(engine);
  const auto is_served = [&](const std::string& name) {
    if (!Has(served.graph(), name)) return false;
    return name.starts_with('@') || !served.IsWiring(FindNode(served.graph(), name));
  };
  return std::ranges::all_of(request.around, is_served) ? served.engine() : engine;
}

class Slice {
 public:
  Slice(Engine& top, Engine& drawn, std::uint32_t most)
      : top_(top), state_(drawn.state()), graph_(state_.graph), states_(top, drawn), most_(most) {}

  /// False if there is no room.
  bool Add(VertexId node) {
    if (place_.contains(node)) return true;
    if (nodes_.size() >= most_) {
      picture_.full = true;
      return picture_.complete = false;
    }
    place_[node] = nodes_.size();
    nodes_.push_back(node);
    picture_.boxes.push_back(BoxOf(node));
    return true;
  }

  std::vector<VertexId> AddTarget(std::string_view target, bool marked) {
    std::vector<VertexId> added;
    for (const Endpoint endpoint : FindTarget(graph_, target)) {
      if (!Add(endpoint.vertex)) break;
      added.push_back(endpoint.vertex);
      if (marked) picture_.boxes[place_[endpoint.vertex]].marked = true;
    }
    return added;
  }

  void AddWhy(std::string_view target) {
    std::vector<std::string> path = PathTo(target);
    const std::size_t skipped = ShortenPath(path, kMostPathSteps);
    std::uint32_t previous = 0;
    for (std::size_t step = 0; step < path.size(); ++step) {
      const VertexId node = graph_.Find(VertexKind::kNode, path[step]);
      if (!Add(node)) break;
      const std::uint32_t place = place_[node];
      picture_.boxes[place].marked = true;
      if (step > 0 && place != previous) {
        // This stays a gap unless an edge is found for it.
        arrows_[{previous, place}] = {
            previous, place, Line::kGap, /*marked=*/true,
            static_cast<std::uint32_t>(step == kMostPathSteps / 2 ? skipped + 1 : 1)};
      }
      previous = place;
    }
    if (Has(graph_, target)) AddTarget(target, /*marked=*/true);
  }

  void AddAround(const std::vector<VertexId>& centres, std::uint32_t depth, std::uint32_t fan) {
    struct Step {
      VertexId node;
      Side side;
      std::uint32_t depth;
    };
    std::vector<Step> steps;
    boost::unordered_flat_set<std::pair<VertexId, Side>> seen;
    const auto reach = [&](Step step) {
      if (seen.emplace(step.node, step.side).second) steps.push_back(step);
    };
    for (const VertexId node : centres) {
      for (const Side side : {Side::kUpstream, Side::kDownstream}) reach({node, side, 0});
    }
    for (std::size_t at = 0; at < steps.size() && steps[at].depth < depth; ++at) {
      const Step step = steps[at];
      std::uint32_t brought = 0;
      for (const VertexId next : Neighbours(step.node, step.side)) {
        if (!place_.contains(next) && ++brought > fan) {
          picture_.complete = false;
        } else if (Add(next)) {
          reach({next, step.side, step.depth + 1});
        }
      }
    }
  }

  Picture Finish() {
    for (std::uint32_t to = 0; to < nodes_.size(); ++to) {
      state_.meter.Poll();
      std::uint32_t& hidden = picture_.boxes[to].hidden;
      ForEachUpstream(graph_, nodes_[to], [&](const Flow& flow) {
        const auto from = place_.find(flow.tensor.vertex);
        if (from != place_.end()) return Join(from->second, to, flow);
        ++hidden;
      });
      ForEachDownstream(graph_, nodes_[to],
                        [&](VertexId node) { hidden += place_.contains(node) ? 0 : 1; });
    }
    for (const auto& [ends, arrow] : arrows_) {
      // An initializer also reads the table that it fills, but one arrow says enough.
      const auto back = arrows_.find({arrow.to, arrow.from});
      if (arrow.line != Line::kData || back == arrows_.end() || back->second.line != Line::kFills) {
        picture_.arrows.push_back(arrow);
      }
    }
    return std::move(picture_);
  }

 private:
  /// A cause that is blocked has a cause of its own.
  std::vector<std::string> PathTo(std::string_view target) {
    std::vector<std::string> path = FindWait(top_, target).explanation.path;
    while (!path.empty() && path.size() < kMostPathSteps) {
      const Item cause = states_.ItemOf(graph_.Find(VertexKind::kNode, path.front()));
      if (cause.state != State::kBlocked) break;
      const std::vector<std::string> earlier = FindWait(top_, cause.target).explanation.path;
      if (earlier.size() < 2) break;
      path.insert(path.begin(), earlier.begin(), earlier.end() - 1);
    }
    return path;
  }

  /// Inputs by slot, and readers in order of definition, which does not depend on later edits.
  std::vector<VertexId> Neighbours(VertexId node, Side side) const {
    std::vector<VertexId> found;
    if (side == Side::kUpstream) {
      ForEachUpstream(graph_, node, [&](const Flow& flow) { found.push_back(flow.tensor.vertex); });
    } else {
      ForEachDownstream(graph_, node, [&](VertexId next) { found.push_back(next); });
      std::ranges::sort(found, {}, [this](VertexId id) { return graph_[id].serial; });
    }
    return found;
  }

  void Join(std::uint32_t from, std::uint32_t to, const Flow& flow) {
    const auto [at, is_new] = arrows_.try_emplace({from, to}, Arrow{from, to, flow.line});
    Arrow& arrow = at->second;
    if (!is_new) arrow.edges = arrow.line == Line::kGap ? 1 : arrow.edges + 1;
    arrow.line = std::min(arrow.line, flow.line);
    NotePorts(graph_, flow, picture_, arrow);
  }

  Box BoxOf(VertexId node) {
    const std::string_view name = graph_.Name(node);
    Box box = {states_.ItemOf(node)};
    box.scope = ScopeOf(name);
    box.title = name.substr(name.rfind('/') + 1);
    box.subtitle = graph_.Definition(node).op;
    box.outputs = types_.OutputsOf(node, 1);
    if (box.target != name) {
      box.role = Role::kAnalyzer;
      const Graph& top = top_.state().graph;
      const std::string_view analyzer = AnalyzerOf(top, ResolveTarget(top, box.target)[0]);
      if (!analyzer.empty()) box.subtitle = analyzer;
      if (!box.label.empty()) box.title = box.label;
      return box;
    }
    AddRole(graph_, node, box);
    return box;
  }

  Engine& top_;
  EngineState& state_;
  const Graph& graph_;
  NodeStates states_;
  TensorTypes types_{top_, graph_};
  std::uint32_t most_;
  Picture picture_;
  std::vector<VertexId> nodes_;
  boost::unordered_flat_map<VertexId, std::uint32_t> place_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Arrow> arrows_;
};

}  // namespace

Picture DrawSlice(Engine& engine, const SliceRequest& typed) {
  SliceRequest request = typed;
  Engine& drawn = GraphToDraw(engine, request);
  Settle(engine.state());
  Settle(drawn.state());
  Slice slice(engine, drawn, request.boxes);
  if (!request.why.empty()) slice.AddWhy(request.why);
  std::vector<VertexId> centres;
  for (const std::string& target : request.around) {
    const bool marked = request.why.empty() && centres.empty();
    std::ranges::copy(slice.AddTarget(target, marked), std::back_inserter(centres));
  }
  slice.AddAround(centres, request.depth, request.fan);
  for (const std::string& target : request.unfold) {
    // An edit may have removed it since.
    if (!Has(drawn.state().graph, target)) continue;
    slice.AddAround(slice.AddTarget(target, /*marked=*/false), 1, kFansUnfolded * request.fan);
  }
  return slice.Finish();
}

Picture DrawWhole(Engine& engine, std::uint32_t boxes) {
  EngineState& state = engine.state();
  if (engine.node_count() > boxes) return {.complete = false};
  Settle(state);
  Slice slice(engine, engine, boxes);
  for (const VertexId node : state.graph.All(VertexKind::kNode)) slice.Add(node);
  return slice.Finish();
}

}  // namespace phasor::picture
