// `export --bound`: the graph with the values of its replacements written in.

#include <algorithm>

#include "engine/base/walk.h"
#include "engine/graph/names.h"
#include "engine/graph/node_writer.h"
#include "engine/questions/phases.h"
#include "engine/rewrite/constants.h"
#include "engine/state.h"
#include "engine/tensorflow/constant.h"
#include "engine/tensorflow/node_details.h"
#include "text/format.h"

namespace phasor {
namespace rewrite {
namespace {

using Values = boost::unordered_flat_map<VertexId, std::string>;

/// Follows dependencies, so that it passes from a table to its initializer and stops at inputs.
void RequireValues(const Graph& graph, const Values& values) {
  Walk<VertexId> walk(graph.capacity());
  for (const VertexId output : graph.All(VertexKind::kOutput)) {
    for (const Edge& edge : graph.Edges(output)) walk.AddOnce(graph.Resolve(edge.endpoint()));
    walk.Run([&](VertexId id) {
      const VertexKind kind = graph.Kind(id);
      if (kind == VertexKind::kReplacement && !values.contains(id)) {
        Refuse(ErrorKind::kNotReady,
               "the output '{0}' needs '{1}', which has no value; give it one with `phasor replace "
               "G {1} --value JSON`",
               graph.Name(output), NameOf(graph, id));
      }
      if (kind == VertexKind::kReplacement || kind == VertexKind::kFeed) return;
      for (const Edge& edge : graph.Edges(id)) {
        if (edge.IsDependency() && !edge.IsFunction()) walk.AddOnce(edge.parent);
      }
    });
  }
}

bool Fits(const std::vector<std::int64_t>& given, const std::vector<std::int64_t>& stated) {
  return std::ranges::equal(given, stated, [](std::int64_t size, std::int64_t wanted) {
    return wanted < 0 || size == wanted;
  });
}

NewNode ConstantFor(Draft& draft, Endpoint tensor, std::string_view json) {
  const std::optional<tf::DataType> type = draft.TypeOf(tensor);
  if (!type) {
    Refuse(ErrorKind::kBadEdit,
           "cannot bind '{}': its {} does not tell its type; set the node's dtype",
           draft.Name(tensor), draft.Definition(tensor.vertex).op);
  }
  const Result<std::string> value = tf::TensorFromJson(*type, json);
  if (!value) {
    Refuse(value.error().kind, "cannot bind '{}': {}", draft.Name(tensor), value.error().message);
  }
  const std::vector<std::int64_t> given = tf::ShapeOfTensor(*value);
  if (const auto stated = draft.ShapeOf(tensor); stated && !Fits(given, *stated)) {
    Refuse(ErrorKind::kBadEdit,
           "cannot bind '{}': its shape is [{}], but its value's is [{}]; replace it with a value "
           "that fits",
           draft.Name(tensor), Join(*stated, ", "), Join(given, ", "));
  }
  return {"Const", tf::ConstDetails(draft.Definition(tensor.vertex).Device(), *value)};
}

void WriteBound(Engine& engine, const ByteSink& sink) {
  const Graph& graph = engine.state().graph;
  Values values;
  for (const VertexId id : graph.All(VertexKind::kReplacement)) {
    if (auto value = GetValue(engine, NameOf(graph, id))) values[id] = std::move(*value);
  }
  RequireValues(graph, values);

  Draft draft(graph);
  std::vector<Substitution> constants;
  for (const VertexId id : graph.All(VertexKind::kReplacement)) {
    if (!values.contains(id)) continue;
    constants.push_back({graph.Anchor(id), ConstantFor(draft, graph.Anchor(id), values[id])});
  }
  const RewriteOptions no_options;
  WriteConstants(draft, constants, Claims(graph, no_options, Mode()));

  GraphDefWriter file(sink);
  for (const VertexId node : draft.Select([](VertexId) { return true; })) {
    file.AddNode(draft.Write(node));
  }
  std::vector<std::string_view> functions;
  for (const VertexId id : graph.All(VertexKind::kFunction)) functions.push_back(graph.Text(id));
  file.Finish(functions, graph.envelope().graph_rest);
}

}  // namespace
}  // namespace rewrite

void ExportBound(Engine& engine, const ByteSink& sink) { rewrite::WriteBound(engine, sink); }

}  // namespace phasor
