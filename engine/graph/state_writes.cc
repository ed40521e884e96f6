#include "engine/graph/state_writes.h"

#include <algorithm>
#include <array>

#include "engine/base/walk.h"
#include "engine/graph/calls.h"
#include "engine/graph/names.h"

namespace phasor {
namespace {

constexpr auto kOpsThatOnlyRead = std::to_array<std::string_view>(
    {"ReadVariableOp", "_ReadVariablesOp", "ReadVariableXlaSplitND", "VarIsInitializedOp",
     "IsVariableInitialized", "VariableShape", "ResourceGather", "ResourceGatherNd",
     "DisableCopyOnRead", "LookupTableFind", "LookupTableFindV2", "LookupTableSize",
     "LookupTableSizeV2", "LookupTableExport", "LookupTableExportV2", "BoostedTreesPredict",
     "BoostedTreesQuantileStreamResourceGetBucketBoundaries", "IsBoostedTreesEnsembleInitialized",
     "IsBoostedTreesQuantileStreamResourceInitialized"});

constexpr auto kCheckingOps = std::to_array<std::string_view>(
    {"Assert", "CheckNumerics", "CheckNumericsV2", "Print", "PrintV2"});

bool MayBeHandle(const Graph& graph, Endpoint tensor) {
  const tf::Definition node = graph.Definition(tensor.vertex);
  const tf::OpFacts* facts = graph.catalog().Find(node.op);
  return facts == nullptr || facts->IsRefOutput(node, tensor.port) ||
         facts->OutputType(node, tensor.port) == tf::DataType::kResource;
}

bool MayWriteInput(const Graph& graph, VertexId node, std::uint32_t slot) {
  const std::string_view op = graph.Definition(node).op;
  if (tf::PassesInputOn(graph[node].op_class) || OnlyReadsHandle(op)) return false;
  const tf::OpFacts* facts = tf::FindBuiltinOp(op);
  const bool calls =
      graph.Inputs(node).size() < graph[node].edge_count || CallFormOf(op) != CallForm::kOther;
  if (facts == nullptr || calls || slot >= facts->inputs.size()) return true;
  return facts->inputs[slot].is_ref || facts->inputs[slot].type == tf::DataType::kResource;
}

// An op that returns a handle, such as a While, may return one that it was given.
std::vector<VertexId> HoldersBehind(const Graph& graph, Endpoint handle) {
  std::vector<VertexId> holders;
  SparseWalk<VertexId> walk;
  const auto passes = [&](VertexId node) { return tf::PassesInputOn(graph[node].op_class); };
  const auto reach = [&](Endpoint tensor) {
    if (passes(tensor.vertex) || MayBeHandle(graph, tensor)) walk.AddOnce(tensor.vertex);
  };
  reach(handle);
  walk.Run([&](VertexId node) {
    if (!passes(node) && graph[node].defined()) holders.push_back(node);
    for (const Edge& input : graph.DataInputs(node)) reach(input.endpoint());
  });
  return holders;
}

}  // namespace

bool OnlyReadsHandle(std::string_view op) { return std::ranges::contains(kOpsThatOnlyRead, op); }
bool IsCheck(std::string_view op) { return std::ranges::contains(kCheckingOps, op); }

Endpoint FindMentioned(const Graph& graph, std::string_view name) {
  const auto tensor = Attempt([&] { return TensorName::Parse(name); });
  if (!tensor) return {};
  const VertexId node = graph.Find(VertexKind::kNode, tensor->node);
  return graph[node].defined() ? Endpoint{node, tensor->port.value_or(0)} : Endpoint{};
}

std::vector<VertexId> NodesRunBy(const Graph& graph, std::span<const std::string_view> ops) {
  SparseWalk<VertexId> walk;
  const auto reach = [&](VertexId node) {
    if (graph[node].defined()) walk.AddOnce(node);
  };
  for (const std::string_view op : ops) reach(FindMentioned(graph, op).vertex);
  return walk.Run([&](VertexId node) {
    for (const Edge& input : graph.Inputs(node)) reach(input.source);
  });
}

std::vector<StateWrite> WritesAmong(const Graph& graph, std::span<const VertexId> nodes) {
  std::vector<StateWrite> writes;
  for (const VertexId node : nodes) {
    for (const Edge& input : graph.DataInputs(node)) {
      const std::uint32_t slot = graph.SlotOf(input);
      if (!MayWriteInput(graph, node, slot)) continue;
      for (const VertexId holder : HoldersBehind(graph, input.endpoint())) {
        writes.push_back({holder, node, slot});
      }
    }
  }
  return writes;
}

}  // namespace phasor
