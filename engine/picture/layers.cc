#include "engine/picture/layers.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

#include "engine/base/sorted.h"
#include "engine/graph/calls.h"
#include "engine/graph/names.h"
#include "engine/lineage/weights.h"
#include "engine/picture/arrows.h"
#include "engine/picture/items.h"
#include "engine/picture/layer_groups.h"
#include "engine/progress.h"
#include "engine/questions/model.h"
#include "engine/served/served.h"
#include "text/format.h"

namespace phasor::picture {
namespace {

constexpr std::size_t kMostTensorsOfBox = 12;
constexpr std::size_t kMostOpsOfBox = 3;
/// Ops that only rearrange values, or compute shapes.
constexpr auto kPlumbing =
    std::to_array<std::string_view>({"Cast", "ExpandDims", "Fill", "Identity", "Pack", "Range",
                                     "Reshape", "Shape", "Squeeze", "StridedSlice", "Transpose"});
constexpr std::size_t kArrowsPerBox = 3;

class LayerMap {
 public:
  LayerMap(Engine& engine, const LayersRequest& request)
      : request_(request),
        served_(served::ServedGraphOf(engine)),
        graph_(served_.graph()),
        groups_(served_, request.scope),
        states_(engine, served_.engine()),
        types_(engine, graph_),
        input_titles_(engine.state().graph),
        weights_(FindWeights(engine.state().graph)) {
    Settle(engine.state());
    Settle(served_.engine().state());
    for (const Weight& weight : weights_.list) {
      for (const VertexId node : weight.nodes) held_.emplace(node, &weight);
    }
  }

  LayerPicture Draw() && {
    ChoosePage();
    const auto drawn = groups_.groups().subspan(page_.first, page_.next - page_.first);
    for (const LayerGroup& group : drawn) picture_.boxes.push_back(BoxFor(group));
    traffic_.resize(drawn.size());
    for (const VertexId reader : groups_.readers()) JoinInputs(reader);
    JoinBodies(drawn);
    arrows_.Finish(kArrowsPerBox * request_.boxes);

    std::vector<BoxContents> contents(picture_.boxes.size());
    for (std::size_t box = 0; box < drawn.size(); ++box) {
      AddTensors(traffic_[box], picture_.boxes[box]);
      for (const VertexId id : drawn[box].members) {
        if (graph_.IsNode(id)) contents[box].nodes.push_back(graph_.Name(id));
      }
      contents[box].stores = SortedNameViews(graph_, traffic_[box].stores);
    }
    return {std::move(picture_), std::move(contents)};
  }

 private:
  /// What crosses the border of one box.
  struct Traffic {
    std::set<std::pair<std::string_view, std::int32_t>> outputs;
    std::vector<VertexId> stores;
  };

  void ChoosePage() {
    const std::span<const LayerGroup> all = groups_.groups();
    page_.count = all.size();
    if (all.empty()) return;
    const auto about = std::ranges::find_if(all, [this](const LayerGroup& group) {
      const VertexId last = group.members.back();
      return graph_.IsNode(last) ? group.scope == request_.about
                                 : PortTarget(last, group.role) == request_.about;
    });
    const std::uint32_t wanted =
        !request_.about.empty() && about != all.end() ? about - all.begin() : request_.box;
    page_.first = std::min(wanted, page_.count - 1) / request_.boxes * request_.boxes;
    page_.next = std::min(page_.first + request_.boxes, page_.count);
    picture_.complete = page_.first == 0 && page_.next == page_.count;
  }

  std::uint32_t BoxOf(VertexId id) const {
    const std::uint32_t group = groups_.GroupOf(id);
    return group >= page_.first && group < page_.next ? group - page_.first : kNoBox;
  }

  /// True for the loop or branch whose bodies lie in this scope.
  bool Owns(VertexId id, std::string_view scope) const {
    const served::FlatNode* node = served_.Find(id);
    return node != nullptr && node->opened && node->scoped_name == scope;
  }

  bool IsOpened(VertexId id) const { return Owns(id, request_.scope); }

  /// The attribute that names the function whose body has the node. Empty outside bodies.
  std::string_view FunctionOf(VertexId id) const {
    for (const served::FlatNode* node = served_.Find(id); node != nullptr && node->frame != 0;) {
      const served::Frame& frame = served_.flat().frames[node->frame];
      if (!frame.attr.empty()) return frame.attr;
      node = &served_.flat().nodes[frame.caller];
    }
    return "";
  }

  void JoinInputs(VertexId reader) {
    std::span<const Edge> inputs =
        graph_.IsNode(reader) ? graph_.DataInputs(reader) : graph_.Edges(reader);
    if (IsOpened(reader)) {
      // Its bodies read all of them but the one that chooses a branch.
      const CallForm form = CallFormOf(graph_.Definition(reader).op);
      inputs = inputs.first(form == CallForm::kIf || form == CallForm::kCase ? 1 : 0);
    }
    for (const Edge& input : inputs) JoinFlow(Flow::Of(graph_, input));
    const VertexId stand_in = graph_.Resolve({reader});
    if (graph_.Kind(stand_in) != VertexKind::kReplacement) return;
    for (const Edge& need : graph_.Edges(stand_in).subspan(1)) {
      JoinFlow({.tensor = need.endpoint(), .reader = reader, .line = Line::kFills});
    }
  }

  void JoinFlow(Flow flow) {
    const std::uint32_t to = BoxOf(flow.reader);
    flow.tensor = groups_.SourceOf(flow.tensor);
    const VertexId feed = graph_.Resolve(flow.tensor);
    if (graph_.Kind(feed) == VertexKind::kFeed) {
      for (const Edge& input : graph_.Edges(feed).subspan(1)) {
        arrows_.Join(BoxOf(input.source), to, flow);
      }
      return;
    }
    const std::uint32_t from = BoxOf(flow.tensor.vertex);
    if (from == to) return;
    if (from == kNoBox) {
      if (const VertexId store = groups_.StoreOf(flow.tensor); store != VertexId::kNone) {
        traffic_[to].stores.append_range(std::array{store, flow.tensor.vertex});
        return;
      }
      if (graph_.Definition(flow.tensor.vertex).op == "NoOp") return;
    } else if (flow.tensor.port != kControlPort) {
      traffic_[from].outputs.emplace(graph_.Name(flow.tensor.vertex), flow.tensor.port);
    }
    arrows_.Join(from, to, flow);
  }

  /// The results of an opened body, and a loop's variables, lead to the node that runs it.
  void JoinBodies(std::span<const LayerGroup> drawn) {
    const auto owner = std::ranges::find_if(drawn, [this](const LayerGroup& group) {
      return group.role == Role::kNode && IsOpened(group.members.front());
    });
    if (owner == drawn.end()) return;
    for (std::uint32_t box = 0; box < drawn.size(); ++box) {
      const VertexId last = drawn[box].members.back();
      const bool is_result = traffic_[box].outputs.empty() && !FunctionOf(last).empty();
      const bool is_variable =
          served_.IsWiring(last) && graph_[last].op_class == tf::OpClass::kMerge;
      if (!is_result && !is_variable) continue;
      arrows_.Join(box, owner - drawn.begin(),
                   {.tensor = {last}, .reader = owner->members.front(), .line = Line::kFills});
    }
  }

  bool ReadsWeight(VertexId node) const {
    return std::ranges::any_of(graph_.DataInputs(node), [this](const Edge& input) {
      const VertexId store = groups_.StoreOf(input.endpoint());
      return store != VertexId::kNone && held_.contains(served_.OriginOf(store));
    });
  }

  /// The ops that say most about a layer, in the order in which they run.
  std::string OpsOf(const LayerGroup& group) const {
    const auto op_of = [this](VertexId node) { return graph_.Definition(node).op; };
    const auto is_plumbing = [&](VertexId node) {
      return served_.IsWiring(node) || std::ranges::contains(kPlumbing, op_of(node));
    };
    const auto is_main = [&](VertexId node) {
      const served::FlatNode* flat = served_.Find(node);
      const bool is_in_body = FunctionOf(node) != FunctionOf(group.members.front());
      return !is_plumbing(node) && !is_in_body &&
             ((flat != nullptr && flat->opened) || ReadsWeight(node));
    };
    // What comes before a loop or the first use of a weight mostly prepares for that.
    auto start = std::ranges::find_if(group.members, is_main);
    if (start == group.members.end()) start = group.members.begin();
    const bool only_plumbing = std::ranges::all_of(group.members, is_plumbing);
    std::vector<std::string_view> ops;
    for (const VertexId node : std::span(start, group.members.end())) {
      if ((is_plumbing(node) && !only_plumbing) || std::ranges::contains(ops, op_of(node)))
        continue;
      ops.push_back(ops.size() < kMostOpsOfBox ? op_of(node) : "…");
      if (ops.size() > kMostOpsOfBox) break;
    }
    return Join(ops, ", ");
  }

  Box BoxFor(const LayerGroup& group) {
    const VertexId last = group.members.back();
    if (!graph_.IsNode(last)) return PortBox(last, group.role);
    Box box = {states_.ItemOf(last)};
    box.role = group.role;
    box.nodes = group.members.size();
    const bool opens = group.role >= Role::kScope;
    const std::string_view name = opens ? group.scope : served_.ScopedName(last);
    const std::string_view common = groups_.common_scope();
    const std::string_view outer =
        name != common && IsInScope(name, common) ? common : ScopeOf(name);
    box.title = name.substr(outer.empty() ? 0 : outer.size() + 1);
    if (opens) box.label.clear();
    if (!box.label.empty()) box.title = box.label;
    box.scope = opens ? name : ScopeOf(name);
    box.subtitle = opens ? OpsOf(group) : graph_.Definition(last).op;
    if (!opens && served_.IsWiring(last)) {
      box.subtitle = graph_[last].op_class == tf::OpClass::kMerge ? "loop variable" : "arguments";
    } else if (!opens) {
      box.outputs = types_.OutputsOf(last, kMostTensorsOfBox);
    }
    if (group.role == Role::kBody) {
      const VertexId owner = *std::ranges::find_if(
          group.members, [&](VertexId node) { return Owns(node, group.scope); });
      box.subtitle = graph_.Definition(owner).op;
      box.results.Add(states_.ItemOf(owner), 1);
    } else {
      box.function = FunctionOf(last);
    }
    return box;
  }

  std::string PortTarget(VertexId port, Role role) const {
    return role == Role::kInput ? InputTarget(graph_, port) : "@" + NameOf(graph_, port);
  }

  Box PortBox(VertexId port, Role role) {
    Box box = {{PortTarget(port, role)}};
    box.role = role;
    box.title = role == Role::kInput ? input_titles_(graph_.Name(port)) : NameOf(graph_, port);
    for (const Edge& edge : graph_.Edges(port)) {
      box.outputs.Add(types_.Describe(edge.endpoint()), kMostTensorsOfBox);
      if (role == Role::kInput) continue;
      box.state = std::max(box.state, states_.ItemOf(edge.source).state);
    }
    return box;
  }

  void AddTensors(Traffic& traffic, Box& box) const {
    if (box.role >= Role::kScope) {
      for (const auto& [name, port] : traffic.outputs) {
        box.outputs.Add(types_.Describe({graph_.Find(VertexKind::kNode, name), port}),
                        kMostTensorsOfBox);
      }
      if (!box.outputs.first.empty()) box.target = box.outputs.first.front().name;
    }
    SortUnique(traffic.stores);
    // The list of weights is sorted by size, so their addresses are too.
    std::set<const Weight*> read;
    for (const VertexId store : traffic.stores) {
      const auto [first, last] = held_.equal_range(served_.OriginOf(store));
      read.insert_range(std::ranges::subrange(first, last) | std::views::values);
    }
    for (const Weight* weight : read) {
      box.weights.Add({weight->name, TypeText(weight->type, weight->shape), weight->bytes},
                      kMostTensorsOfBox);
      box.bytes += weight->bytes;
    }
  }

  const LayersRequest& request_;
  served::ServedGraph& served_;
  const Graph& graph_;
  LayerGroups groups_;
  NodeStates states_;
  TensorTypes types_;
  InputTitles input_titles_;
  Weights weights_;
  std::multimap<VertexId, const Weight*> held_;
  Picture picture_;
  Page& page_ = picture_.page;
  Arrows arrows_{types_, picture_};
  /// By box.
  std::vector<Traffic> traffic_;
};

}  // namespace

LayerPicture DrawLayersWithContents(Engine& engine, const LayersRequest& request) {
  return LayerMap(engine, request).Draw();
}

void RefuseUnknownLayer(std::string_view scope) {
  Refuse(ErrorKind::kUnknownNode, "the signature runs no op in '{}'", scope);
}

Picture DrawLayers(Engine& engine, const LayersRequest& request) {
  Picture picture = DrawLayersWithContents(engine, request).picture;
  if (picture.boxes.empty() && !request.scope.empty()) RefuseUnknownLayer(request.scope);
  return picture;
}

}  // namespace phasor::picture
