#include "engine/served/contents.h"

#include <format>
#include <map>

#include "engine/tensorflow/loader_steps.h"

namespace phasor::served {

Contents::Contents(EngineState& state, const Model& model, bool with_init_op)
    : graph_(state.graph), effects_(state.fingerprints.Effects()) {
  if (with_init_op) return;
  const tf::LoaderSteps steps = tf::ReadLoaderSteps(model.envelope().meta_graph_rest);
  for (const StateWrite& write : WritesAmong(graph_, NodesRunBy(graph_, steps.init_ops))) {
    left_out_.insert(write.holder);
  }
}

std::string Contents::AddedByLoading(VertexId node) const {
  const Digest digest = left_out_.contains(node) ? Digest{} : effects_.Of(node);
  return digest == Digest{} ? "" : " " + digest.Hex();
}

std::vector<DigestEntry> Contents::DigestsFor(const FlatGraph& flat) const {
  std::map<std::pair<std::uint32_t, std::int32_t>, std::string> by_tensor;
  for (const std::uint32_t index : flat.needed) {
    const FlatNode& node = flat.nodes[index];
    if (node.origin == VertexId::kNone || node.wiring) continue;
    if (graph_[node.origin].Has(kDigested)) {
      graph_.ForEachChild(node.origin, [&](const Edge& edge) {
        if (graph_.Kind(edge.reader) != VertexKind::kDigest) return;
        by_tensor[{index, std::int32_t{edge.port}}] = graph_.Text(edge.reader);
      });
    }
    if (const std::string added = AddedByLoading(node.origin); !added.empty()) {
      by_tensor[{index, 0}] += added;
    }
  }
  for (const auto& [call, results] : flat.results) {
    const std::string added = AddedByLoading(call);
    if (added.empty()) continue;
    for (const FlatTensor result : results) by_tensor[{result.node, 0}] += added;
  }
  std::vector<DigestEntry> digests;
  digests.reserve(by_tensor.size());
  for (auto& [tensor, digest] : by_tensor) {
    digests.push_back(
        {std::format("{}:{}", flat.nodes[tensor.first].name, tensor.second), std::move(digest)});
  }
  return digests;
}

}  // namespace phasor::served
