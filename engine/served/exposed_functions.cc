#include "engine/served/exposed_functions.h"

#include <algorithm>
#include <format>

#include "engine/graph/calls.h"
#include "engine/lineage/checkpoint_keys.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/function_def.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/node_details.h"
#include "engine/tensorflow/wire.h"

namespace phasor::served {
namespace {

/// Objects can be chained without end, and each one's path holds those before it.
constexpr std::size_t kLongestAttributePath = 1024;

bool IsPublicAttribute(std::string_view name) {
  if (name.starts_with('_')) return name == "__call__";
  return !name.empty() && !name.starts_with('@') && !name.starts_with('^') && !name.contains(':') &&
         name != "keras_api" && name != "call_and_return_all_conditional_losses";
}

}  // namespace

std::vector<ExposedFunction> FindExposedFunctions(const Graph& graph,
                                                  const tf::ObjectGraph& objects) {
  std::vector<ExposedFunction> functions;
  std::vector<bool> seen(objects.size());
  std::vector<std::pair<tf::ObjectGraph::Id, std::string>> queue = {{0, ""}};
  for (std::size_t next = 0; next != queue.size(); ++next) {
    for (const auto& [name, id] : objects.Children(queue[next].first)) {
      if (id == 0 || id >= seen.size() || seen[id] || !IsPublicAttribute(name)) continue;
      seen[id] = true;
      std::string path = queue[next].second + std::string(name);
      if (path.size() > kLongestAttributePath) path = std::format("object_{}", id);
      std::vector<std::string_view> traces = objects.TracesOf(id);
      std::erase_if(traces, [&](std::string_view trace) {
        return FindFunction(graph, trace) == VertexId::kNone;
      });
      // A function's children are not visited: in Keras they repeat its traces.
      if (traces.empty()) {
        queue.emplace_back(id, path + '/');
      } else {
        functions.push_back({std::move(path), std::move(traces)});
      }
    }
  }
  std::ranges::sort(functions, {}, &ExposedFunction::name);
  return functions;
}

std::vector<Argument> ArgumentsOf(const Model& model, std::string_view trace) {
  const Graph& graph = model.graph();
  const tf::Function function = tf::ParseFunction(graph.Text(FindFunction(graph, trace)));
  const std::span<const tf::ArgFacts> inputs = function.signature.inputs;
  const std::size_t captures = std::min(model.objects().Captures(trace).size(), inputs.size());
  // Older releases state the shapes once for the function, and newer ones for each argument.
  const auto shapes =
      std::ranges::find(function.attrs, std::string_view("_input_shapes"), &tf::Attr::name);
  const std::string all_shapes = shapes == function.attrs.end()
                                     ? ""
                                     : tf::MakeDetails("", {{{"_output_shapes", shapes->value}}});
  std::vector<Argument> arguments;
  for (std::size_t i = 0; i < inputs.size() - captures; ++i) {
    auto dims = tf::StatedShape({"", tf::MakeDetails("", function.argument_attrs[i])}, 0, 0);
    if (!dims) dims = tf::StatedShape({"", all_shapes}, static_cast<std::int32_t>(i), 0);
    const std::string type = tf::TypeAttr(inputs[i].type);
    const std::string shape = dims ? tf::ShapeAttr(*dims) : tf::UnknownShapeAttr();
    arguments.push_back(
        {std::string(inputs[i].name),
         tf::MakeDetails("", {{{"dtype", tf::AttrValue(type)}, {"shape", tf::AttrValue(shape)}}})});
  }
  return arguments;
}

std::vector<VertexId> NodesOfObjects(const Model& model) {
  const Graph& graph = model.graph();
  const tf::ObjectGraph& objects = model.objects();
  const std::string_view meta_graph = model.envelope().meta_graph_rest;
  const auto assets = tf::wire::AllBytes(meta_graph, tf::MetaGraphField::kAsset);
  std::vector<VertexId> nodes(objects.size());
  for (tf::ObjectGraph::Id id = 0; id < objects.size(); ++id) {
    std::optional<std::string_view> name = objects.ConstantNode(id);
    if (const auto asset = objects.AssetIndex(id); asset && *asset < assets.size()) {
      name = tf::wire::BytesOf(tf::wire::BytesOf(assets[*asset], tf::AssetField::kTensorInfo),
                               tf::TensorInfoField::kName);
    }
    if (name) nodes[id] = FindMentioned(graph, *name).vertex;
  }
  for (const auto& [holder, found] : FindRestoredKeys(graph, meta_graph)) {
    const auto owner = found.keys.empty() ? std::nullopt : objects.OwnerOf(found.keys.front());
    if (owner && *owner < nodes.size()) nodes[*owner] = holder;
  }
  return nodes;
}

}  // namespace phasor::served
