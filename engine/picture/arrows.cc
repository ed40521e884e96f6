#include "engine/picture/arrows.h"

#include <algorithm>
#include <tuple>

#include "engine/graph/label.h"
#include "engine/graph/names.h"
#include "engine/picture/items.h"

namespace phasor::picture {
namespace {

constexpr std::size_t kMostEnds = 12;

void NotePort(std::int32_t port, std::vector<std::int32_t>& ports) {
  const auto place = std::ranges::lower_bound(ports, port);
  if (place != ports.end() && *place == port) return;
  ports.insert(place, port);
  if (ports.size() > Arrow::kMostPorts) ports.pop_back();
}

bool IsOneNode(const Box& box) { return box.role < Role::kScope && box.nodes <= 1; }

/// "dense/Relu" for "model/dense/Relu".
std::string_view LastTwoParts(std::string_view name) {
  const std::string_view outer = ScopeOf(ScopeOf(name));
  return name.substr(outer.empty() ? 0 : outer.size() + 1);
}

}  // namespace

void NotePorts(const Graph& graph, const Flow& flow, const Picture& picture, Arrow& arrow) {
  if (flow.line != Line::kData) return;
  // A Merge's inputs are all alike, and its second output is seldom read.
  const auto is_merge = [&](VertexId id) { return graph[id].op_class == tf::OpClass::kMerge; };
  const auto [source, port] = flow.tensor;
  if (IsOneNode(picture.boxes[arrow.from]) &&
      (port > 0 || (!is_merge(source) && StatedOutputCount(graph, source).value_or(1) > 1))) {
    NotePort(port, arrow.ports);
  }
  if (IsOneNode(picture.boxes[arrow.to]) && graph.IsNode(flow.reader) && !is_merge(flow.reader) &&
      graph.DataInputs(flow.reader).size() > 1) {
    NotePort(static_cast<std::int32_t>(flow.slot), arrow.slots);
  }
}

std::uint32_t Arrows::EndFor(Ends& ends, Endpoint end, Endpoint tensor) {
  const auto [known, is_new] = ends.boxes.try_emplace({end.vertex, end.port}, ends.shared);
  if (!is_new || ends.shared != kNoBox) return known->second;
  known->second = picture_.boxes.size();
  Box& box = picture_.boxes.emplace_back();
  box.role = ends.role;
  if (ends.boxes.size() > kMostEnds) return ends.shared = known->second;

  const Graph& graph = types_.graph();
  box.target = graph.Kind(end.vertex) == VertexKind::kOutput ? "@" + NameOf(graph, end.vertex)
                                                             : NameOf(graph, end);
  box.title = box.target.starts_with('@') ? box.target : LastTwoParts(box.target);
  const VertexId stand_in = graph.Resolve(end);
  if (graph.Kind(stand_in) == VertexKind::kFeed) {
    box.title = "@" + NameOf(graph, graph.Edges(stand_in).back().source);
  } else if (graph.Kind(stand_in) == VertexKind::kReplacement) {
    box.label = LabelOf(graph, stand_in);
    if (!box.label.empty()) box.title = box.label;
  }
  box.subtitle = tensor.port == kControlPort ? "control" : types_.Of(tensor);
  return known->second;
}

void Arrows::Join(std::uint32_t from, std::uint32_t to, const Flow& flow) {
  if (from == to) return;
  if (from == kNoBox) from = EndFor(entering_, flow.tensor, flow.tensor);
  if (to == kNoBox) to = EndFor(leaving_, {flow.reader, kControlPort}, flow.tensor);
  const auto [place, is_new] = places_.try_emplace({from, to}, picture_.arrows.size());
  if (is_new) picture_.arrows.push_back({.from = from, .to = to, .line = flow.line, .edges = 0});
  Arrow& arrow = picture_.arrows[place->second];
  ++arrow.edges;
  arrow.line = std::min(arrow.line, flow.line);
  NotePorts(types_.graph(), flow, picture_, arrow);
}

void Arrows::Finish(std::size_t most) {
  for (const Ends* ends : {&entering_, &leaving_}) {
    if (ends->shared == kNoBox) continue;
    picture_.boxes[ends->shared].title =
        Counted(ends->boxes.size() - kMostEnds, ends == &entering_ ? "more tensor" : "more reader");
  }
  std::vector<Arrow>& arrows = picture_.arrows;
  std::ranges::sort(arrows, {}, [](const Arrow& a) { return std::tuple(~a.edges, a.from, a.to); });
  picture_.arrows_left_out = arrows.size() - std::min(arrows.size(), most);
  arrows.resize(arrows.size() - picture_.arrows_left_out);
}

}  // namespace phasor::picture
