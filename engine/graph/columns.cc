#include "engine/graph/columns.h"

#include <algorithm>

#include "engine/graph/calls.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/object_graph.h"
#include "engine/tensorflow/wire.h"

namespace phasor {

std::vector<InputColumn> FindInputColumns(const Graph& graph) {
  constexpr std::string_view kFunction = "transform_fn";
  if (graph.Count(VertexKind::kFunction) == 0) return {};
  const std::string meta_graph = graph.envelope().meta_graph_rest;
  if (!meta_graph.contains(kFunction)) return {};
  const tf::ObjectGraph objects(meta_graph);
  const std::string_view trace = objects.FunctionOf(objects.Find(0, kFunction).value_or(0));
  const VertexId function = FindFunction(graph, trace);
  if (function == VertexId::kNone) return {};
  const tf::OpFacts signature =
      tf::ParseOpDef(tf::wire::BytesOf(graph.Text(function), tf::FunctionField::kSignature));

  // The function takes the columns' tensors in order, and the signature has its arguments' names.
  std::vector<InputColumn> columns;
  auto argument = signature.inputs.begin();
  for (const auto& [name, tensors] : objects.DictionaryArgument(trace)) {
    InputColumn column = {std::string(name), {}};
    for (std::uint64_t i = 0; i < tensors; ++i, ++argument) {
      if (argument == signature.inputs.end()) return {};
      const VertexId input = graph.Find(VertexKind::kInput, argument->name);
      if (input != VertexId::kNone) column.inputs.push_back(input);
    }
    if (!column.inputs.empty()) columns.push_back(std::move(column));
  }
  const bool adds_up =
      std::cmp_equal(signature.inputs.end() - argument, objects.Captures(trace).size());
  return adds_up ? columns : std::vector<InputColumn>();
}

std::vector<VertexId> ColumnInputs(const Graph& graph, std::string_view column) {
  const std::vector<InputColumn> columns = FindInputColumns(graph);
  const auto found = std::ranges::find(columns, column, &InputColumn::name);
  return found == columns.end() ? std::vector<VertexId>() : found->inputs;
}

}  // namespace phasor
