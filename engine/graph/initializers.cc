#include "engine/graph/initializers.h"

namespace phasor {
namespace {

constexpr std::string_view kCall = "StatefulPartitionedCall";

std::vector<tf::DataType> ArgumentTypes(tf::Definition node) {
  if (node.op != kCall) return {};
  return node.Find("Tin").value_or(tf::AttrValue()).Types();
}

}  // namespace

std::size_t CountResourceArguments(tf::Definition node) {
  return std::ranges::count(ArgumentTypes(node), tf::DataType::kResource);
}

std::uint32_t HandleSlot(tf::Definition node) {
  const std::vector<tf::DataType> types = ArgumentTypes(node);
  const auto handle = std::ranges::find(types, tf::DataType::kResource);
  return handle == types.end() ? 0 : handle - types.begin();
}

InitializerForm FormOf(const Graph& graph, VertexId initializer) {
  const auto [node, port] = graph.Anchor(initializer);
  const tf::Definition definition = graph.Definition(node);
  if (port != kControlPort) {
    return definition.op == kCall ? InitializerForm::kCallResult : InitializerForm::kBad;
  }
  const bool fills = graph[node].op_class == tf::OpClass::kTableInitializer ||
                     CountResourceArguments(definition) == 1;
  const bool has_handle = HandleSlot(definition) < graph.DataInputs(node).size();
  return fills && has_handle ? InitializerForm::kOp : InitializerForm::kBad;
}

}  // namespace phasor
