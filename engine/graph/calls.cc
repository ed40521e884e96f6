#include "engine/graph/calls.h"

#include "engine/base/walk.h"

namespace phasor {

CallForm CallFormOf(std::string_view op) {
  if (op == "PartitionedCall" || op == "StatefulPartitionedCall") return CallForm::kPlain;
  if (op == "If" || op == "StatelessIf" || op == "_If") return CallForm::kIf;
  if (op == "Case" || op == "StatelessCase") return CallForm::kCase;
  if (op == "While" || op == "StatelessWhile" || op == "_While") return CallForm::kWhile;
  return CallForm::kOther;
}

VertexId FindFunction(const Graph& graph, std::string_view name) {
  const VertexId id = graph.Find(VertexKind::kFunction, name);
  return graph[id].defined() ? id : VertexId::kNone;
}

std::optional<tf::FunctionRef> CalledBy(const Graph& graph, tf::Definition node) {
  if (CallFormOf(node.op) == CallForm::kPlain) {
    std::vector<tf::FunctionRef> named = node.Find("f").value_or(tf::AttrValue()).Functions();
    return named.size() == 1 ? std::optional(std::move(named.front())) : std::nullopt;
  }
  const bool is_function =
      tf::FindBuiltinOp(node.op) == nullptr && FindFunction(graph, node.op) != VertexId::kNone;
  return is_function ? std::optional<tf::FunctionRef>({node.op, node.Attrs()}) : std::nullopt;
}

std::vector<VertexId> WithCallees(const Graph& graph, std::span<const VertexId> callers) {
  SparseWalk<VertexId> walk;
  for (const VertexId id : callers) walk.AddOnce(id);
  return walk.Run([&](VertexId id) {
    for (const Edge& edge : graph.Edges(id)) {
      if (edge.IsFunction()) walk.AddOnce(edge.source);
    }
  });
}

std::vector<VertexId> WithCallers(const Graph& graph, std::span<const VertexId> functions) {
  SparseWalk<VertexId> walk;
  for (const VertexId id : functions) walk.AddOnce(id);
  return walk.Run([&](VertexId id) {
    if (graph.IsNode(id)) return;
    graph.ForEachChild(id, [&](const Edge& edge) {
      const VertexKind kind = graph.Kind(edge.reader);
      if (kind == VertexKind::kNode || kind == VertexKind::kFunction) walk.AddOnce(edge.reader);
    });
  });
}

}  // namespace phasor
