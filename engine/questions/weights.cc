#include "engine/questions/weights.h"

#include "engine/base/sorted.h"
#include "engine/graph/state_writes.h"
#include "engine/state.h"
#include "engine/structure/listing.h"
#include "engine/tensorflow/signature_def.h"

namespace phasor {
namespace {

std::map<VertexId, std::vector<std::string>> SignaturesAbove(Engine& engine) {
  const Graph& graph = engine.state().graph;
  const std::string meta_graph = graph.envelope().meta_graph_rest;
  std::map<VertexId, std::vector<std::string>> readers;
  for (const std::string& key : tf::SignatureKeys(meta_graph)) {
    if (key.starts_with("__")) continue;
    const auto signature = tf::ChooseSignature(meta_graph, key);
    std::vector<std::string_view> outputs;
    for (const NamedTensors& output : signature->outputs) outputs.append_range(output.tensors);
    for (const VertexId node : NodesRunBy(graph, outputs)) readers[node].push_back(key);
  }
  return readers;
}

}  // namespace

std::vector<WeightRow> GetWeights(Engine& engine) {
  Weights weights = FindWeights(engine.state().graph);
  if (!weights.unread.empty()) {
    Refuse(ErrorKind::kBadFile, "cannot list the weights: {}", weights.unread);
  }
  auto readers = SignaturesAbove(engine);
  const auto readers_of = [&](const std::vector<VertexId>& nodes) {
    std::vector<std::string> keys;
    for (const VertexId node : nodes) keys.append_range(readers[node]);
    // A graph without signatures has one with no key.
    std::erase(keys, std::string());
    SortUnique(keys);
    return keys;
  };
  const std::vector<std::string> of_others = readers_of(weights.other_holders);
  std::vector<WeightRow> rows;
  rows.reserve(weights.list.size());
  for (Weight& weight : weights.list) {
    WeightRow& row = rows.emplace_back();
    row.type = ShortTypeName(weight.type);
    row.signatures = weight.nodes.empty() ? of_others : readers_of(weight.nodes);
    row.weight = std::move(weight);
  }
  return rows;
}

}  // namespace phasor
