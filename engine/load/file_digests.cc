#include "engine/load/file_digests.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "engine/graph/names.h"
#include "engine/graph/state_writes.h"
#include "engine/lineage/weights.h"
#include "engine/load/asset_paths.h"
#include "engine/progress.h"
#include "engine/scratch_copy.h"
#include "engine/tensorflow/signature_def.h"

namespace phasor {
namespace {

bool HasReadVariables(const LoadOptions& options) {
  return !options.variables_digest.empty() ||
         options.weights.checkpoint == tf::WeightTable::Checkpoint::kRead;
}

bool HasReadAssets(const LoadOptions& options) {
  return !options.assets_digest.empty() || !options.weights.assets.empty();
}

/// Of the tensors whose keys `counts` accepts. Empty if there are none.
template <typename Counts>
std::string DigestTensors(const tf::WeightTable& table, const Counts& counts) {
  Hasher hasher("tensors");
  bool any = false;
  for (const auto& [key, tensor] : table.tensors) {
    if (!counts(key)) continue;
    hasher.Text(key).Text(tensor.digest);
    any = true;
  }
  return any ? hasher.Finish().Hex() : "";
}

void AddVariableDigests(const Graph& graph, std::string_view meta_graph, const LoadOptions& options,
                        std::map<VertexId, std::string>& digests) {
  const tf::WeightTable& table = options.weights;
  const std::map<VertexId, Holding> holdings = FindHoldings(graph, meta_graph, table);
  boost::unordered_flat_set<std::string_view> held;
  for (const auto& [node, holding] : holdings)
    held.insert(holding.keys.begin(), holding.keys.end());
  const std::string all = DigestTensors(table, [](std::string_view /*key*/) { return true; });
  const std::string unheld =
      DigestTensors(table, [&](std::string_view key) { return !held.contains(key); });

  for (const auto& [node, holding] : holdings) {
    std::vector<std::string_view> parts;
    if (holding.any) {
      parts.push_back(all);
    } else if (holding.keys.empty()) {
      // The saver leaves it alone, but something may read the tensors that the saver does not.
      parts.push_back(unheld);
    } else {
      for (const std::string& key : holding.keys) parts.push_back(table.tensors.at(key).digest);
    }
    // Any resource might read the files that are no part of the checkpoint.
    parts.push_back(options.variables_digest);
    std::erase(parts, std::string_view());
    if (parts.empty()) continue;
    Hasher hasher("holding");
    for (const std::string_view part : parts) hasher.Text(part);
    digests[node] = std::format("{}{}", kVariablesPrefix,
                                parts.size() == 1 ? parts.front() : hasher.Finish().Hex());
  }
}

void AddAssetDigests(const Graph& graph, std::string_view meta_graph, const LoadOptions& options,
                     std::map<VertexId, std::string>& digests) {
  const auto& assets = options.weights.assets;
  Hasher hasher("assets");
  for (const auto& [name, digest] : assets) hasher.Text(name).Text(digest);
  const std::string all =
      assets.empty() ? options.assets_digest : hasher.Text(options.assets_digest).Finish().Hex();
  AssetPaths paths(graph);
  for (const auto& [tensor, name] : tf::AssetFiles(meta_graph)) {
    const VertexId node = FindMentioned(graph, tensor).vertex;
    if (node == VertexId::kNone) continue;
    const auto own = assets.find(name);
    const bool alone = own != assets.end() && paths.OpensOnlyItsFile(node);
    // The node's value is the path, so the file's name counts too.
    digests.emplace(
        node, std::format("{}{}:{:016x}", kAssetsPrefix, alone ? own->second : all, Hash64(name)));
  }
}

/// Adds an edit that stores each result in force again, upstream first.
void ReplaceAgain(EngineState& state, Batch& batch) {
  Settle(state);
  std::vector<VertexId> replaced;
  for (const VertexId id : state.graph.All(VertexKind::kReplacement)) {
    if (state.ledger.IsReplaced(id)) replaced.push_back(id);
  }
  std::ranges::sort(replaced, {}, [&](VertexId id) {
    return std::pair(state.order.Label(state.order.UnitOf(id)), state.readiness.Of(id).passes);
  });
  for (const VertexId id : replaced) {
    batch.MarkReplaced({.targets = {NameOf(state.graph, id)},
                        .value = state.ledger.Find(state.fingerprints.KeyOf(id))->value,
                        .force = true});
  }
}

}  // namespace

std::map<VertexId, std::string> FindFileDigests(const Graph& graph, std::string_view meta_graph,
                                                const LoadOptions& options) {
  std::map<VertexId, std::string> digests;
  if (HasReadVariables(options)) AddVariableDigests(graph, meta_graph, options, digests);
  if (HasReadAssets(options)) AddAssetDigests(graph, meta_graph, options, digests);
  return digests;
}

std::string WithFileDigest(std::string_view digest, std::string_view read) {
  if (IsFileDigest(digest)) return std::string(read);
  const std::size_t space = digest.rfind(' ');
  const bool has_one = space != std::string_view::npos && IsFileDigest(digest.substr(space + 1));
  return std::format("{} {}", has_one ? digest.substr(0, space) : digest, read);
}

bool IsOutdatedFileDigest(const Graph& graph, const DigestEntry& entry,
                          const LoadOptions& options) {
  if (!IsFileDigest(entry.digest)) return false;
  const bool read = entry.digest.starts_with(kVariablesPrefix) ? HasReadVariables(options)
                                                               : HasReadAssets(options);
  const VertexId node = graph.Find(VertexKind::kNode, TensorName::Parse(entry.tensor).node);
  return read || !graph[node].defined();
}

bool HasWholeDigests(const Engine& engine) {
  const Graph& graph = engine.state().graph;
  for (const VertexId digest : graph.All(VertexKind::kDigest)) {
    if (IsFileDigest(graph.Text(digest))) return graph.envelope().weights.empty();
  }
  return false;
}

std::string_view FindWholeDigest(const Engine& engine, std::string_view prefix) {
  const Graph& graph = engine.state().graph;
  if (!HasWholeDigests(engine)) return "";
  for (const VertexId digest : graph.All(VertexKind::kDigest)) {
    if (!graph.Text(digest).starts_with(prefix)) continue;
    const std::string_view rest = graph.Text(digest).substr(prefix.size());
    return rest.substr(0, rest.find(':'));
  }
  return "";
}

Batch RefineDigests(Engine& engine, std::string_view file, const LoadOptions& options) {
  EngineState& state = engine.state();
  const Graph& graph = state.graph;
  if (state.ledger.empty() || !HasWholeDigests(engine)) return {};
  const std::string meta_graph = graph.envelope().meta_graph_rest;
  const auto whole = FindFileDigests(graph, meta_graph,
                                     {.variables_digest = options.whole_variables_digest,
                                      .assets_digest = options.whole_assets_digest});
  const auto fine = FindFileDigests(graph, meta_graph, options);
  Signature refined;
  Retraction dropped;
  for (const auto& [node, digest] : whole) {
    const VertexId entry = graph.Find(VertexKind::kDigest, Endpoint{node, 0});
    if (entry == VertexId::kNone || graph.Text(entry) != digest) continue;
    if (const auto finer = fine.find(node); finer == fine.end()) {
      dropped.digests.push_back(NameOf(graph, entry));
    } else if (finer->second != digest) {
      refined.digests.push_back({NameOf(graph, entry), finer->second});
    }
  }
  Batch batch;
  if (refined.digests.empty() && dropped.digests.empty()) return batch;
  Engine trial = ScratchCopy(engine);
  Load(trial, file, options);
  batch.Declare(refined);
  batch.Retract(dropped);
  ReplaceAgain(state, batch);
  return batch;
}

}  // namespace phasor
