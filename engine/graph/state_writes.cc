#include "engine/graph/state_writes.h"

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_set.hpp>

#include "engine/graph/names.h"

namespace phasor {
namespace {

constexpr auto kOpsThatOnlyRead = std::to_array<std::string_view>(
    {"ReadVariableOp", "VarIsInitializedOp", "IsVariableInitialized", "VariableShape",
     "ResourceGather", "ResourceGatherNd", "DisableCopyOnRead", "LookupTableFind",
     "LookupTableFindV2", "LookupTableSize", "LookupTableSizeV2", "LookupTableExport",
     "LookupTableExportV2"});

bool MayBeHandle(const Graph& graph, Endpoint tensor) {
  const tf::Definition node = graph.Definition(tensor.vertex);
  const tf::OpFacts* facts = graph.catalog().Find(node.op);
  return facts == nullptr || facts->IsRefOutput(node, tensor.port) ||
         facts->OutputType(node, tensor.port) == tf::DataType::kResource;
}

bool MayWriteInput(const Graph& graph, VertexId node, std::uint32_t slot) {
  const std::string_view op = graph.Definition(node).op;
  if (tf::PassesInputOn(graph[node].op_class) || std::ranges::contains(kOpsThatOnlyRead, op))
    return false;
  const tf::OpFacts* facts = tf::FindBuiltinOp(op);
  const bool names_function = graph.Inputs(node).size() < graph[node].edge_count;
  if (facts == nullptr || names_function || slot >= facts->inputs.size()) return true;
  return facts->inputs[slot].is_ref || facts->inputs[slot].type == tf::DataType::kResource;
}

// An op that returns a handle, such as a While, may return one that it was given.
std::vector<VertexId> HoldersBehind(const Graph& graph, Endpoint handle) {
  std::vector<VertexId> holders;
  boost::unordered_flat_set<VertexId> seen;
  for (std::vector<Endpoint> stack = {handle}; !stack.empty();) {
    const Endpoint tensor = stack.back();
    stack.pop_back();
    const bool passes = tf::PassesInputOn(graph[tensor.vertex].op_class);
    if (!(passes || MayBeHandle(graph, tensor)) || !seen.insert(tensor.vertex).second) continue;
    if (!passes && graph[tensor.vertex].defined()) holders.push_back(tensor.vertex);
    for (const Edge& input : graph.DataInputs(tensor.vertex)) stack.push_back(input.endpoint());
  }
  return holders;
}

}  // namespace

Endpoint FindMentioned(const Graph& graph, std::string_view name) {
  const auto tensor = Attempt([&] { return TensorName::Parse(name); });
  if (!tensor) return {};
  const VertexId node = graph.Find(VertexKind::kNode, tensor->node);
  return graph[node].defined() ? Endpoint{node, tensor->port.value_or(0)} : Endpoint{};
}

std::vector<VertexId> NodesRunBy(const Graph& graph, std::span<const std::string_view> ops) {
  std::vector<VertexId> nodes;
  boost::unordered_flat_set<VertexId> seen;
  const auto reach = [&](VertexId node) {
    if (graph[node].defined() && seen.insert(node).second) nodes.push_back(node);
  };
  for (const std::string_view op : ops) reach(FindMentioned(graph, op).vertex);
  for (std::size_t next = 0; next != nodes.size();) {
    for (const Edge& input : graph.Inputs(nodes[next++])) reach(input.source);
  }
  return nodes;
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
