#include "engine/diff/build_details.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/base/walk.h"
#include "engine/graph/calls.h"
#include "engine/graph/function_uses.h"
#include "engine/graph/names.h"
#include "engine/graph/scan.h"
#include "engine/graph/state_writes.h"
#include "engine/lineage/op_digest.h"
#include "engine/tensorflow/constant.h"
#include "engine/tensorflow/function_edits.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/node_details.h"
#include "engine/tensorflow/signature_def.h"

namespace phasor {
namespace {

using NewNames = std::map<std::string_view, std::string>;

std::vector<VertexId> FunctionsWithSharedNames(const Graph& graph) {
  std::vector<VertexId> functions;
  for (const VertexId id : graph.All(VertexKind::kFunction)) {
    if (graph.Text(id).contains("shared_name")) functions.push_back(id);
  }
  return functions;
}

/// The shared names in functions that TensorFlow made up: a table's, and one that loading changed.
std::set<std::string_view> FindGeneratedNames(const Graph& graph) {
  std::set<std::string_view> names;
  for (const VertexId id : FunctionsWithSharedNames(graph)) {
    for (const tf::BodyNode& node : tf::ParseFunction(graph.Text(id)).nodes) {
      const std::string_view name = SharedName(node.definition);
      const bool is_table = !name.empty() && node.definition.op.contains("Table");
      if (is_table || name.contains("_load_")) names.insert(name);
    }
  }
  return names;
}

/// Names each resource after the first chain of calls that opens it, so no two get one name.
NewNames NameByPlace(const Graph& graph, const std::set<std::string_view>& old_names) {
  NewNames names;
  std::map<VertexId, Digest> places;
  SparseWalk<VertexId> walk;
  const auto visit = [&](const Digest& outer, std::string_view name, tf::Definition node) {
    const Digest place = Hasher().Add(outer).Text(name).Finish();
    if (old_names.contains(SharedName(node))) names.try_emplace(SharedName(node), place.Hex());
    for (std::int64_t slot = 0; const FunctionUse& use : FunctionsNamed(node)) {
      const VertexId function = FindFunction(graph, use.name);
      if (function == VertexId::kNone) continue;
      places.try_emplace(function, Hasher().Add(place).Number(slot++).Finish());
      walk.AddOnce(function);
    }
  };
  std::map<std::string_view, VertexId> callers;
  ForEachNode(graph, [&](VertexId node) {
    if (graph.definitions().NamesFunctions(graph[node].definition))
      callers[graph.Name(node)] = node;
  });
  for (const auto& [name, node] : callers) visit({}, name, graph.Definition(node));
  walk.Run([&](VertexId id) {
    tf::Function function = tf::ParseFunction(graph.Text(id));
    std::ranges::sort(function.nodes, {}, &tf::BodyNode::name);
    for (const tf::BodyNode& node : function.nodes)
      visit(places.at(id), node.name, node.definition);
  });
  return names;
}

void PutWithAttr(const Graph& graph, VertexId node, std::string_view attr, std::string_view value,
                 Batch& batch) {
  std::vector<std::string> inputs;
  for (const Edge& input : graph.Inputs(node)) AppendInput(graph, input, inputs.emplace_back());
  const tf::Definition old = graph.Definition(node);
  batch.Put(graph.Name(node), {old.op, tf::WithAttr(old, attr, value)},
            std::vector<std::string_view>(inputs.begin(), inputs.end()));
}

void RenameResources(const Graph& graph, const NewNames& names, Batch& batch) {
  ForEachNode(graph, [&](VertexId node) {
    const auto found = names.find(SharedName(graph.Definition(node)));
    if (found != names.end())
      PutWithAttr(graph, node, "shared_name", tf::StringAttr(found->second), batch);
  });
  for (const VertexId id : FunctionsWithSharedNames(graph)) {
    tf::EditableBody body(tf::ParseFunction(graph.Text(id)));
    for (tf::EditableBody::Node& node : body.nodes) {
      const auto found = names.find(SharedName({node.op, node.details}));
      if (found == names.end()) continue;
      node.details =
          tf::WithAttr({node.op, node.details}, "shared_name", tf::StringAttr(found->second));
    }
    batch.PutFunction(tf::WithBody(graph.Text(id), body));
  }
}

// Loaders feed an asset's tensor while they restore and initialize, but not during a request.
void ReplaceAssetPaths(const served::Model& model, Batch& batch) {
  const Graph& graph = model.graph();
  auto assets = tf::AssetFiles(model.envelope().meta_graph_rest);
  std::erase_if(assets, [&](const auto& asset) {
    const VertexId node = FindMentioned(graph, asset.first).vertex;
    return graph.Definition(node).op != "Const" || !graph[node].Has(kDigested);
  });
  if (assets.empty()) return;
  std::vector<std::string_view> outputs;
  const auto add_outputs = [&](const served::EntryPoint& entry) {
    for (const served::Port& output : model.OutputsOf(entry)) {
      for (const Endpoint tensor : output.tensors) outputs.push_back(graph.Name(tensor.vertex));
    }
  };
  add_outputs(model.main());
  std::ranges::for_each(model.entries(), add_outputs);
  const std::set<VertexId> in_requests(std::from_range, NodesRunBy(graph, outputs));
  for (const auto& [tensor, file] : assets) {
    const VertexId node = FindMentioned(graph, tensor).vertex;
    if (in_requests.contains(node)) continue;
    const std::string_view name = file;
    PutWithAttr(graph, node, "value", tf::TensorAttr(tf::StringTensor({}, {&name, 1})), batch);
  }
}

}  // namespace

Batch RemoveBuildDetails(const served::Model& model, const served::Model& other) {
  Batch batch;
  std::set<std::string_view> names = FindGeneratedNames(model.graph());
  if (!names.empty()) {
    for (const std::string_view name : FindGeneratedNames(other.graph())) names.erase(name);
  }
  if (!names.empty()) RenameResources(model.graph(), NameByPlace(model.graph(), names), batch);
  ReplaceAssetPaths(model, batch);
  return batch;
}

}  // namespace phasor
