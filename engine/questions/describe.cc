#include "engine/questions/describe.h"

#include <map>
#include <set>

#include "engine/graph/calls.h"
#include "engine/graph/names.h"
#include "engine/graph/node_writer.h"
#include "engine/graph/scan.h"
#include "engine/progress.h"
#include "engine/served/locate.h"
#include "engine/state.h"
#include "engine/tensorflow/function_def.h"

namespace phasor {
namespace {

void CountOps(const Graph& graph, Status& status) {
  std::map<std::string_view, std::uint32_t> counts;
  for (std::uint32_t i = 1; i < graph.definitions().capacity(); ++i) {
    const std::string_view op = graph.definitions()[DefinitionId{i}].op;
    if (!op.empty()) counts[op] += graph.definitions().Users(DefinitionId{i});
  }
  std::set<std::string_view> used;
  for (const auto& [op, nodes] : counts) {
    status.ops.push_back({std::string(op), nodes});
    used.insert(op);
  }
  std::ranges::stable_sort(status.ops, std::greater(), &OpCount::nodes);

  // A function has an edge from each op in it that is not built in.
  const auto is_undefined = [&](const Edge& edge) { return !graph[edge.source].defined(); };
  for (const VertexId function : graph.All(VertexKind::kFunction)) {
    if (std::ranges::none_of(graph.Edges(function), is_undefined)) continue;
    for (const tf::BodyNode& node : tf::ParseFunction(graph.Text(function)).nodes) {
      used.insert(node.definition.op);
    }
  }
  for (const std::string_view op : used) {
    if (tf::FindBuiltinOp(op) == nullptr && FindFunction(graph, op) == VertexId::kNone) {
      status.unknown_ops.emplace_back(op);
    }
  }
}

}  // namespace

Status GetStatus(Engine& engine) {
  EngineState& state = engine.state();
  const Graph& graph = state.graph;
  Settle(state);
  const tf::Envelope envelope = graph.envelope();
  Status status = {
      .nodes = graph.Count(VertexKind::kNode),
      .functions = graph.Count(VertexKind::kFunction),
      .inputs = graph.Count(VertexKind::kInput),
      .outputs = graph.Count(VertexKind::kOutput),
      .table_initializers = graph.Count(VertexKind::kInitializer),
      .replacements = graph.Count(VertexKind::kReplacement),
      .pending = CountPending(state),
      .signature_pinned = graph.settings().signature_pinned != 0,
      .container = envelope.container,
      .file = tf::Summarize(envelope),
  };
  ForEachNode(graph, [&](VertexId node) {
    status.edges += graph.Inputs(node).size();
    // Each v1 loop has one.
    if (state.order.LoopOf(node) != VertexId::kNone && graph.Definition(node).op == "LoopCond") {
      ++status.loops;
    }
  });
  CountOps(graph, status);
  return status;
}

Signature GetSignature(const Engine& engine) {
  const Graph& graph = engine.state().graph;
  Signature signature;
  for (const VertexId id : graph.All(VertexKind::kInput)) {
    signature.inputs.push_back({NameOf(graph, id), NamesOf(graph, graph.Edges(id))});
  }
  for (const VertexId id : graph.All(VertexKind::kOutput)) {
    signature.outputs.push_back({NameOf(graph, id), NamesOf(graph, graph.Edges(id))});
  }
  for (const VertexId id : graph.All(VertexKind::kReplacement)) {
    signature.replacements.push_back(DescribeReplacement(graph, id));
  }
  for (const VertexId id : graph.All(VertexKind::kInitializer)) {
    signature.table_initializers.push_back(NameOf(graph, id));
  }
  for (const VertexId id : graph.All(VertexKind::kCapture)) {
    signature.captures.push_back(NameOf(graph, id));
  }
  for (const VertexId id : graph.All(VertexKind::kDigest)) {
    signature.digests.push_back({NameOf(graph, id), std::string(graph.Text(id))});
  }
  signature.function_graph = graph.settings().function_graph != 0;
  return signature;
}

NodeDescription DescribeNode(Engine& engine, std::string_view node) {
  constexpr std::uint64_t kFirstInnerId = std::uint64_t{1} << 48;
  const auto [holder, name] = Locate(engine, node);
  const Graph& graph = holder.state().graph;
  const VertexId id = FindNode(graph, name);
  return NodeDescription{graph[id].serial + (&holder == &engine ? 0 : kFirstInnerId),
                         std::string(NodeWriter(graph).Write(id))};
}

std::vector<std::string_view> GetOrder(const Engine& engine) {
  const Graph& graph = engine.state().graph;
  const Order& order = engine.state().order;
  std::vector<std::string_view> names;
  names.reserve(graph.Count(VertexKind::kNode));
  for (VertexId id = order.Next(VertexId::kNone); id != VertexId::kNone; id = order.Next(id)) {
    if (graph.IsNode(id)) names.push_back(graph.Name(id));
  }
  return names;
}

void ExportGraphDef(const Engine& engine, const ByteSink& sink) {
  const Graph& graph = engine.state().graph;
  GraphDefWriter file(sink);
  NodeWriter(graph).WriteAll([&](VertexId, std::string_view node_def) { file.AddNode(node_def); });
  std::vector<std::string_view> functions;
  for (const VertexId id : graph.All(VertexKind::kFunction)) functions.push_back(graph.Text(id));
  file.Finish(functions, graph.envelope().graph_rest);
}

tf::Envelope GetEnvelope(const Engine& engine) { return engine.state().graph.envelope(); }

}  // namespace phasor
