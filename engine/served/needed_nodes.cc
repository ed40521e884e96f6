#include "engine/served/needed_nodes.h"

#include <algorithm>

namespace phasor::served {

NeededNodes::NeededNodes(const Model& model, const EntryPoint& entry)
    : graph_(model.graph()), in_force_(entry.in_force), marks_(graph_.capacity()) {
  // Python fills each table by its own function.
  if (!entry.functions.empty()) return;
  for (const Port& input : entry.inputs) {
    for (const auto [node, port] : input.tensors) fed_.emplace(node, port);
  }
  for (const auto* ports : {&entry.inputs, &entry.outputs}) {
    for (const Port& port : *ports) {
      for (const Endpoint tensor : port.tensors) Add(tensor);
    }
  }
  if (in_force_) {
    for (const VertexKind kind : {VertexKind::kInput, VertexKind::kOutput}) {
      for (const VertexId id : graph_.All(kind)) {
        for (const Edge& component : graph_.Edges(id)) Add(component.endpoint());
      }
    }
    for (const VertexId id : graph_.All(VertexKind::kReplacement)) Add(graph_.Anchor(id));
  }
  for (const VertexId op : model.init_ops()) Add({op, kControlPort});
}

void NeededNodes::Add(Endpoint tensor) {
  for (stack_.push_back(tensor); !stack_.empty();) {
    const Endpoint next = stack_.back();
    stack_.pop_back();
    Reach(next);
  }
}

void NeededNodes::AddEveryInitializer() {
  for (const VertexId id : graph_.All(VertexKind::kInitializer)) Add(graph_.Anchor(id));
}

void NeededNodes::AddEveryNode() {
  for (const VertexId node : graph_.All(VertexKind::kNode)) Add({node, kControlPort});
}

void NeededNodes::Reach(Endpoint tensor) {
  const VertexId parent = graph_.Resolve(tensor);
  if (graph_.Kind(parent) == VertexKind::kReplacement) {
    Note(tensor.vertex, Mark::kNamed);
    if (std::exchange(marks_[std::to_underlying(parent)], Mark::kRuns) != Mark::kNone) return;
    replacements_.push_back(parent);
    for (const Edge& need : graph_.Edges(parent).subspan(1)) stack_.push_back(need.endpoint());
    return;
  }
  const bool fed = in_force_ ? graph_.Kind(parent) == VertexKind::kFeed
                             : fed_.contains({tensor.vertex, std::max(tensor.port, 0)});
  const bool runs = !fed || graph_.Definition(tensor.vertex).op == "PlaceholderWithDefault";
  Note(tensor.vertex, runs ? Mark::kRuns : Mark::kNamed);
}

void NeededNodes::Note(VertexId node, Mark mark) {
  Mark& known = marks_[std::to_underlying(node)];
  if (known >= mark) return;
  if (std::exchange(known, mark) == Mark::kNone) nodes_.push_back(node);
  if (mark != Mark::kRuns) return;
  for (const Edge& input : graph_.Inputs(node)) stack_.push_back(input.endpoint());
  if (!graph_[node].Has(kFilled)) return;
  const VertexId table = graph_.Find(VertexKind::kTable, Endpoint{node, kControlPort});
  for (const Edge& role : graph_.Edges(table).subspan(1))
    stack_.push_back(graph_.Anchor(role.source));
}

}  // namespace phasor::served
