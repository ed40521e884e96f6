#include "engine/lineage/checkpoint_keys.h"

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>

#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/function_def.h"
#include "engine/tensorflow/loader_steps.h"
#include "engine/tensorflow/wire.h"

namespace phasor {
namespace {

constexpr auto kCopyingOps = std::to_array<std::string_view>(
    {"Assign", "AssignVariableOp", "LookupTableImport", "LookupTableImportV2"});
constexpr auto kRestoringOps =
    std::to_array<std::string_view>({"Restore", "RestoreSlice", "RestoreV2"});
/// Savers put one or two Identities between a restore op and its variable. The bound also ends a
/// cycle.
constexpr int kMostIdentities = 8;

/// A node's index in its graph or body, and one of its outputs.
struct LocalTensor {
  std::uint32_t node;
  std::int32_t port;
};

/// This and BodyNodes give KeyTracer one interface to the top level and to a function's body.
struct TopLevelNodes {
  tf::Definition Definition(std::uint32_t node) const { return graph.Definition(VertexId{node}); }
  std::vector<std::optional<LocalTensor>> Inputs(std::uint32_t node) const {
    std::vector<std::optional<LocalTensor>> inputs;
    for (const Edge& edge : graph.DataInputs(VertexId{node})) {
      inputs.emplace_back(LocalTensor{std::to_underlying(edge.source), edge.port});
    }
    return inputs;
  }
  const Graph& graph;
};

struct BodyNodes {
  tf::Definition Definition(std::uint32_t node) const { return function.nodes[node].definition; }
  std::vector<std::optional<LocalTensor>> Inputs(std::uint32_t node) const {
    std::vector<std::optional<LocalTensor>> inputs;
    for (const tf::BodyRef& ref : function.nodes[node].inputs) {
      if (ref.control) continue;
      inputs.emplace_back();
      if (ref.kind == tf::BodyRef::Kind::kNode) inputs.back() = {ref.index, ref.output_index};
    }
    return inputs;
  }
  const tf::Function& function;
};

template <typename Nodes>
class KeyTracer {
 public:
  explicit KeyTracer(Nodes nodes) : nodes_(nodes) {}

  /// Adds what the node does to the resource at this input.
  void AddWrite(std::uint32_t writer, std::size_t slot, CheckpointKeys& found) {
    if (slot != 0 || !std::ranges::contains(kCopyingOps, nodes_.Definition(writer).op)) {
      found.plain = false;
      return;
    }
    for (const auto& value : nodes_.Inputs(writer) | std::views::drop(1)) {
      if (!AddKey(value, found)) found.plain = false;
    }
  }

 private:
  /// Returns false unless the value is an entry of the checkpoint.
  bool AddKey(std::optional<LocalTensor> value, CheckpointKeys& found) {
    for (int step = 0; value && step <= kMostIdentities; ++step) {
      const std::string_view op = nodes_.Definition(value->node).op;
      const auto inputs = nodes_.Inputs(value->node);
      if (op == "Identity" && !inputs.empty()) {
        value = inputs.front();
        continue;
      }
      const auto string_in = [&](std::size_t slot) -> std::optional<std::string_view> {
        if (slot >= inputs.size() || !inputs[slot]) return std::nullopt;
        const std::vector<std::string_view>& strings = StringsOf(inputs[slot]->node);
        if (strings.empty()) return std::nullopt;
        // A tensor leaves out the repeats of its last value.
        return strings[std::min<std::size_t>(value->port, strings.size() - 1)];
      };
      const auto key = std::ranges::contains(kRestoringOps, op) ? string_in(1) : std::nullopt;
      if (!key) break;
      found.keys.emplace_back(*key);
      found.slices.emplace_back(string_in(2).value_or(""));
      return true;
    }
    return false;
  }

  const std::vector<std::string_view>& StringsOf(std::uint32_t node) {
    const auto [entry, added] = strings_.try_emplace(node);
    if (const tf::Definition constant = nodes_.Definition(node); added && constant.op == "Const") {
      const auto tensor = constant.Find("value").value_or(tf::AttrValue()).Tensor();
      entry->second = tf::wire::AllBytes(tensor.value_or(""), tf::TensorField::kString);
    }
    return entry->second;
  }

  Nodes nodes_;
  std::map<std::uint32_t, std::vector<std::string_view>> strings_;
};

/// Returns the checkpoint entries that the function restores into each of its arguments.
std::vector<CheckpointKeys> KeysOfArguments(const tf::Function& function) {
  std::vector<CheckpointKeys> arguments(function.signature.inputs.size());
  KeyTracer tracer(BodyNodes{function});
  for (std::uint32_t node = 0; node < function.nodes.size(); ++node) {
    const std::vector<tf::BodyRef>& inputs = function.nodes[node].inputs;
    for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
      if (inputs[slot].kind != tf::BodyRef::Kind::kArgument || inputs[slot].control) continue;
      tracer.AddWrite(node, slot, arguments[inputs[slot].index]);
    }
  }
  return arguments;
}

}  // namespace

std::map<VertexId, CheckpointKeys> FindCheckpointKeys(const Graph& graph,
                                                      std::span<const StateWrite> writes) {
  std::map<VertexId, CheckpointKeys> by_holder;
  std::map<VertexId, std::vector<CheckpointKeys>> by_function;
  KeyTracer tracer(TopLevelNodes{graph});
  for (const auto& [holder, writer, slot] : writes) {
    CheckpointKeys& found = by_holder[holder];
    const VertexId function = graph.Edges(writer).back().source;
    if (graph.Definition(writer).op != "StatefulPartitionedCall" ||
        graph.Kind(function) != VertexKind::kFunction || !graph[function].defined()) {
      tracer.AddWrite(std::to_underlying(writer), slot, found);
      continue;
    }
    const auto [entry, added] = by_function.try_emplace(function);
    if (added) entry->second = KeysOfArguments(tf::ParseFunction(graph.Text(function)));
    found.plain &= slot < entry->second.size() && entry->second[slot].plain;
    if (!found.plain) continue;
    found.keys.append_range(entry->second[slot].keys);
    found.slices.append_range(entry->second[slot].slices);
  }
  return by_holder;
}

std::map<VertexId, CheckpointKeys> FindRestoredKeys(const Graph& graph,
                                                    std::string_view meta_graph) {
  const std::string_view restore_op = tf::ReadLoaderSteps(meta_graph).restore_op;
  return FindCheckpointKeys(graph, WritesAmong(graph, NodesRunBy(graph, {&restore_op, 1})));
}

}  // namespace phasor
