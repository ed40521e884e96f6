#include "engine/diff/diff_side.h"

#include <ranges>

#include "engine/graph/names.h"
#include "engine/graph/side_by_side.h"
#include "engine/order/loops.h"

namespace phasor {

DiffSide::DiffSide(EngineState& state)
    : graph_(state.graph),
      fingerprints_(state.fingerprints),
      features_(nullptr, state.graph.capacity()) {
  const Order& order = state.order;
  for (VertexId id = order.Next(VertexId::kNone); id != VertexId::kNone; id = order.Next(id)) {
    if (!TakesPart(id)) continue;
    vertices_.push_back(id);
    features_.Edit(id) = Describe(id);
  }
  LookBelow(order);
}

DiffSides::DiffSides(EngineState& old_state, EngineState& state) {
  RunSideBySide(
      old_state.graph, state.graph, [&] { before.emplace(old_state); },
      [&] { after.emplace(state); });
}

std::uint64_t DiffSide::PlaceOf(const Edge& edge) const {
  const std::uint64_t slot = IsOrdered(edge) ? graph_.SlotOf(edge) + 1 : 0;
  return slot << 32 | static_cast<std::uint32_t>(PortOf(graph_, edge));
}

std::uint64_t DiffSide::OpOf(VertexId id) const {
  // An op that is named after a function is a call, whatever the function's name.
  const std::string_view op = graph_.Definition(id).op;
  const bool calls = graph_.IsNode(id) && graph_.Inputs(id).size() < graph_[id].edge_count &&
                     graph_[graph_.Find(VertexKind::kFunction, op)].defined();
  return Hash64(calls ? "" : op, static_cast<std::uint64_t>(graph_.Kind(id)));
}

bool DiffSide::HasOwnName(VertexId entry) const {
  return graph_.Name(entry) != graph_.Name(graph_.Edges(entry).front().source);
}

// A traced stand-in holds a dummy value, such as the name of a temporary file.
bool DiffSide::IsReplacedConstant(VertexId id) const {
  if (!IsConstant(id)) return false;
  if (graph_[id].reader_count == 1) {
    const VertexId reader = graph_[graph_[id].first_reader].reader;
    if (graph_.Definition(reader).op == "PlaceholderWithDefault") id = reader;
  }
  return graph_.Kind(graph_.Resolve({id, 0})) == VertexKind::kReplacement;
}

Features DiffSide::Describe(VertexId id) {
  Features features = {.fingerprint = fingerprints_.Get(id).fingerprint};
  const std::int32_t port = graph_.IsNode(id) ? 0 : graph_.Anchor(id).port;
  features.name = Hash64(graph_.Name(NodeOf(graph_, id)), Mix(graph_.Kind(id), port));
  if (IsReplacedConstant(id)) return features;
  features.label = fingerprints_.OwnDigest(id, Fingerprints::Names::kIgnore).low;
  features.identity = fingerprints_.OwnDigest(id, Fingerprints::Names::kCount).low;
  for (const Edge& edge : graph_.Edges(id)) {
    if (TakesPart(edge.parent)) continue;
    const std::uint64_t parent = fingerprints_.Get(edge.parent).fingerprint.low;
    if (edge.IsFunction()) {
      features.label = Mix(features.label, parent);
    } else {
      features.identity += Mix(parent, std::int32_t{edge.port});
    }
  }
  return features;
}

// Computes `below` and `context`. They are sums, so the order of readers makes no difference.
void DiffSide::LookBelow(const Order& order) {
  const auto goes_forward = [&](const Edge& edge) {
    return Counts(edge) &&
           (order.UnitOf(edge.parent) != order.UnitOf(edge.reader) || !ClosesLoops(graph_, edge));
  };
  Column<std::uint64_t, VertexId> above(nullptr, graph_.capacity());
  for (const VertexId id : vertices_) {
    above.Edit(id) = features_[id].label;
    for (const Edge& edge : graph_.Edges(id)) {
      if (goes_forward(edge)) above.Edit(id) += Mix(PlaceOf(edge), above[edge.parent]);
    }
  }
  for (const VertexId output : graph_.All(VertexKind::kOutput)) {
    if (!HasOwnName(output)) continue;
    for (const Edge& component : graph_.Edges(output)) {
      const std::uint64_t mark = Hash64(graph_.Name(output), graph_.SlotOf(component));
      Features& features = features_.Edit(graph_.Resolve(component.endpoint()));
      features.below += mark;
      features.context += mark;
    }
  }
  for (const VertexId id : std::views::reverse(vertices_)) {
    const Features& reader = features_[id];
    for (const Edge& edge : graph_.Edges(id)) {
      if (!goes_forward(edge)) continue;
      Features& parent = features_.Edit(edge.parent);
      parent.below += Mix(PlaceOf(edge), reader.label, reader.below);
      parent.context += Mix(PlaceOf(edge), above[id], reader.context);
    }
  }
}

}  // namespace phasor
