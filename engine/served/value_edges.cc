#include "engine/served/value_edges.h"

#include <algorithm>
#include <iterator>

#include "engine/base/walk.h"
#include "engine/graph/state_writes.h"
#include "engine/lineage/op_digest.h"
#include "engine/lineage/precise/state_use.h"

namespace phasor::served {
namespace {

enum class Toward : std::uint8_t { kReaders, kInputs };

/// The starts, and all that they lead to along the edges that `follows` accepts.
template <typename Follows>
VertexSet Flood(const Graph& graph, std::span<const VertexId> starts, Toward toward,
                const Follows& follows) {
  VertexSet reached(graph);
  Walk<VertexId> walk(graph.capacity());
  for (const VertexId node : starts) walk.AddOnce(node);
  const auto step = [&](const Edge& edge) {
    if (follows(edge)) walk.AddOnce(toward == Toward::kReaders ? edge.reader : edge.source);
  };
  walk.Run([&](VertexId node) {
    reached.Add(node);
    toward == Toward::kReaders ? graph.ForEachConsumer(node, step)
                               : void(std::ranges::for_each(graph.Inputs(node), step));
  });
  return reached;
}

bool AnyEdge(const Edge& /*edge*/) { return true; }

bool HandsInputOn(const Graph& graph, VertexId node) {
  return tf::PassesInputOn(graph[node].op_class) || graph.Definition(node).op == "IdentityN";
}

}  // namespace

ValueEdges::ValueEdges(const Graph& graph, const deadness::Liveness* deadness) : graph_(graph) {
  std::vector<VertexId> nodes;
  std::vector<VertexId> switches;
  ForEachNode(graph, [&](VertexId node) {
    nodes.push_back(node);
    if (graph[node].op_class == tf::OpClass::kSwitch) switches.push_back(node);
  });
  may_be_dead_ = Flood(graph, switches, Toward::kReaders, [&](const Edge& edge) {
    if (deadness == nullptr) return true;
    const deadness::Signal& signal = deadness->SignalOf(edge.reader);
    return signal.live != deadness::Formula::kTrue || signal.frame != deadness::FrameId::kRoot;
  });

  std::vector<VertexId> replaced;
  for (const VertexId id : graph.All(VertexKind::kReplacement)) {
    replaced.push_back(graph.Anchor(id).vertex);
  }
  // A result is awaited through an Identity, and a function's body starts at a NoOp.
  analyzer_results_ = Flood(graph, replaced, Toward::kReaders, [&](const Edge& edge) {
    return edge.kind == EdgeKind::kData ? HandsInputOn(graph, edge.reader)
                                        : graph.Definition(edge.reader).op == "NoOp";
  });

  FindWriters(nodes);
  std::vector<VertexId> writes = outside_writers_;
  for (const auto& [resource, writers] : writers_) writes.append_range(writers);
  below_write_ = Flood(graph, writes, Toward::kReaders, AnyEdge);
  above_use_ = Flood(graph, FindUsers(nodes), Toward::kInputs, AnyEdge);

  std::vector<VertexId> targets;
  for (const VertexId output : graph.All(VertexKind::kOutput)) {
    for (const Edge& component : graph.Edges(output)) {
      if (component.port == kControlPort) targets.push_back(component.source);
    }
  }
  awaits_all_ = Flood(graph, targets, Toward::kInputs,
                      [&](const Edge& edge) { return graph.Definition(edge.source).op == "NoOp"; });
}

bool ValueEdges::Counts(const Edge& input) const {
  return input.kind != EdgeKind::kControl || may_be_dead_.Has(input.source) ||
         analyzer_results_.Has(input.source) ||
         (below_write_.Has(input.source) && above_use_.Has(input.reader)) ||
         awaits_all_.Has(input.reader);
}

std::string_view ValueEdges::ResourceOf(VertexId holder) const {
  const tf::Definition node = graph_.Definition(holder);
  const auto former = node.Find(kFormerNameAttr).value_or(tf::AttrValue()).String();
  const std::string_view shared = former.value_or(SharedName(node));
  return shared.empty() ? graph_.Name(holder) : shared;
}

std::string_view ValueEdges::WrittenResource(VertexId holder) const {
  if (writers_.empty()) return "";
  const std::string_view resource = ResourceOf(holder);
  return writers_.contains(resource) ? resource : "";
}

void ValueEdges::FindWriters(std::span<const VertexId> nodes) {
  std::vector<VertexId> candidates;
  for (const VertexId node : nodes) {
    const StateUse use = UseOfState(graph_.Definition(node), graph_.catalog());
    if (use.writes_handles) candidates.push_back(node);
    if (use.writes_outside) outside_writers_.push_back(node);
    if (use.writes_anything) unknown_writers_.push_back(node);
  }
  for (const StateWrite& write : WritesAmong(graph_, candidates)) {
    writers_[ResourceOf(write.holder)].push_back(write.writer);
  }
}

std::vector<VertexId> ValueEdges::FindUsers(std::span<const VertexId> nodes) const {
  std::vector<VertexId> holders;
  std::vector<VertexId> users;
  for (const VertexId node : nodes) {
    const StateUse use = UseOfState(graph_.Definition(node), graph_.catalog());
    if (!WrittenResource(node).empty() || (use.makes_handle && !unknown_writers_.empty())) {
      holders.push_back(node);
    }
    if (use.reads_outside && !outside_writers_.empty()) users.push_back(node);
  }
  const VertexSet handles = Flood(graph_, holders, Toward::kReaders, [&](const Edge& to) {
    return to.kind == EdgeKind::kData && HandsInputOn(graph_, to.reader);
  });
  handles.ForEach([&](VertexId handle) {
    graph_.ForEachConsumer(handle, [&](const Edge& use) {
      if (use.kind == EdgeKind::kData) users.push_back(use.reader);
    });
  });
  return users;
}

}  // namespace phasor::served
