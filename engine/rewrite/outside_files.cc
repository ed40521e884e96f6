#include "engine/rewrite/outside_files.h"

#include <set>

#include "engine/graph/names.h"
#include "engine/graph/state_writes.h"
#include "engine/load/load.h"
#include "engine/state.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/loader_steps.h"
#include "engine/tensorflow/node_details.h"
#include "engine/tensorflow/signature_def.h"
#include "engine/tensorflow/wire.h"

namespace phasor::rewrite {
namespace {

/// The last data input of each is a file's path.
constexpr std::string_view kTextFileInitializer = "InitializeTableFromTextFile";
constexpr std::string_view kReadFile = "ReadFile";

/// Empty unless the node is a Const that holds one string.
std::string_view ScalarString(tf::Definition node) {
  const auto tensor = node.Find("value").value_or(tf::AttrValue()).Tensor();
  if (node.op != "Const" || !tensor || !tf::ShapeOfTensor(*tensor).empty()) return "";
  return tf::wire::BytesOf(*tensor, tf::TensorField::kString);
}

}  // namespace

std::map<std::string, std::string> FindOutsideFiles(std::string_view graph_def,
                                                    std::string_view meta_graph) {
  namespace wire = tf::wire;
  // TensorFlow lists here the paths that it knows of, those that custom ops read too.
  const auto listed =
      wire::FindInMap(meta_graph, tf::MetaGraphField::kCollection, "asset_filepaths");
  if (!listed && !graph_def.contains(kTextFileInitializer) && !graph_def.contains(kReadFile))
    return {};
  // The exported graph has the bound values and the init op, which the engine's own lacks.
  const LoadedGraph loaded = LoadNew(graph_def, {.signature = Signature()});
  const Graph& graph = loaded.engine.state().graph;
  std::set<VertexId> paths;
  for (const std::string_view name :
       wire::AllBytes(wire::BytesOf(listed.value_or(""), tf::CollectionField::kNodeList),
                      tf::CollectionListField::kValue)) {
    paths.insert(FindMentioned(graph, name).vertex);
  }
  const std::vector<VertexId> at_load = NodesRunBy(graph, tf::ReadLoaderSteps(meta_graph).init_ops);
  for (const VertexId node : at_load) {
    const std::string_view op = graph.Definition(node).op;
    if (!op.starts_with(kTextFileInitializer) && op != kReadFile) continue;
    VertexId path = node;
    while (!graph.DataInputs(path).empty()) {
      path = graph.DataInputs(path).back().source;
      const std::string_view source = graph.Definition(path).op;
      if (source != "Identity" && source != "PlaceholderWithDefault") break;
    }
    paths.insert(path);
  }

  const auto assets = tf::AssetFiles(meta_graph);
  std::map<std::string, std::string> files;
  for (const VertexId node : at_load) {
    if (!paths.contains(node)) continue;
    const std::string_view path = ScalarString(graph.Definition(node));
    const std::string tensor = NameOf(graph, Endpoint{node, 0});
    if (path.empty() || path.contains("://") || !wire::IsUtf8(path) || assets.contains(tensor))
      continue;
    files.emplace(tensor, path);
  }
  return files;
}

}  // namespace phasor::rewrite
