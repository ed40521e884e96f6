#include "engine/picture/preview.h"

#include <algorithm>
#include <format>
#include <limits>

#include "engine/diff/twin_signatures.h"
#include "engine/graph/names.h"
#include "engine/lineage/weights.h"
#include "engine/picture/items.h"
#include "engine/picture/layer_groups.h"
#include "engine/progress.h"
#include "engine/rewrite/rewrite.h"
#include "engine/served/served.h"

namespace phasor::picture {
namespace {

/// The scope of the layer that has this node, or else the node's own scope.
std::string_view LayerOf(Engine& engine, std::string_view node) {
  served::ServedGraph& served = served::ServedGraphOf(engine);
  if (const VertexId id = served.graph().Find(VertexKind::kNode, node); id != VertexId::kNone) {
    Settle(served.engine().state());
    const LayerGroups layers(served, "");
    const std::uint32_t group = layers.GroupOf(id);
    if (group < layers.groups().size() && layers.groups()[group].role == Role::kLayer) {
      return layers.groups()[group].scope;
    }
  }
  return ScopeOf(node).empty() ? node : ScopeOf(node);
}

/// "dense" for "model/dense/Relu:0". Python passes keys as keywords, so it must be an identifier.
std::string KeyFor(Engine& engine, std::string_view tensor) {
  const Graph& graph = engine.state().graph;
  const std::string_view scope = LayerOf(engine, TensorName::Parse(tensor).node);
  std::string key(scope.substr(scope.rfind('/') + 1));
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  std::ranges::replace_if(key, [&](char c) { return !is_letter(c) && (c < '0' || c > '9'); }, '_');
  if (key.empty() || !is_letter(key.front())) key.insert(0, "tensor_");
  while (FindEntry(graph, key) != VertexId::kNone) key += "_1";
  return key;
}

bool Stays(const Weight& weight, const RewriteReport& report) {
  if (weight.key.empty()) return !std::ranges::binary_search(report.removed, weight.name);
  if (!report.serving || !report.serving->checkpoint_keys) return true;
  return std::ranges::binary_search(*report.serving->checkpoint_keys, weight.key);
}

std::uint64_t BytesLeft(const Weights& weights, const RewriteReport& report) {
  std::uint64_t bytes = 0;
  for (const Weight& weight : weights.list) bytes += Stays(weight, report) ? weight.bytes : 0;
  return bytes;
}

/// The signatures that compute something else than the one in force.
std::vector<std::string> UnlikeSignatures(Engine& engine) {
  Settle(engine.state());
  const served::Model& model = served::ModelOf(engine);
  const served::EntryPoint* own = model.Find(model.main().key);
  std::vector<std::string> keys;
  for (const served::EntryPoint& entry : model.entries()) {
    if (&entry == own || !entry.functions.empty()) continue;
    if (own == nullptr || !AreTwins(engine.state(), *own, entry)) keys.push_back(entry.key);
  }
  return keys;
}

/// If another signature is in the way, adds all the others to those that `options` drops.
RewriteReport PlanDroppingOthers(Engine& engine, RewriteOptions& options) {
  try {
    return PlanRewrite(engine, options).report;
  } catch (const Refusal& refusal) {
    if (refusal.error().kind != ErrorKind::kInUse) throw;
    const served::Model& model = served::ModelOf(engine);
    for (const served::EntryPoint& entry : model.entries()) {
      if (entry.key != model.main().key) options.drop_signatures.push_back(entry.key);
    }
    if (options.drop_signatures.empty()) throw;
  }
  return PlanRewrite(engine, options).report;
}

}  // namespace

Preview PreviewSimplify(Engine& engine, Reshape reshape, std::string_view target) {
  const Graph& graph = engine.state().graph;
  Preview preview = {std::string(target)};
  if (!target.starts_with('@') && graph.envelope().container == tf::Container::kSavedModel) {
    preview.argument = std::format("{}={}", KeyFor(engine, target), target);
  }
  RewriteOptions options = {.report_limit = std::numeric_limits<std::uint32_t>::max(),
                            .keep_named_identities = true,
                            .serving = true};
  (reshape == Reshape::kKeep ? options.keep : options.cut) = {preview.argument};
  const RewriteReport report = PlanDroppingOthers(engine, options);
  preview.dropped = options.drop_signatures;
  preview.nodes_before = report.nodes_before;
  preview.nodes_after = report.nodes_after;
  const Weights weights = FindWeights(graph);
  for (const Weight& weight : weights.list) preview.bytes_before += weight.bytes;
  preview.bytes_after = BytesLeft(weights, report);
  if (preview.bytes_after == 0 || !preview.dropped.empty()) return preview;

  options.drop_signatures = UnlikeSignatures(engine);
  if (options.drop_signatures.empty()) return preview;
  const auto alone =
      Attempt([&] { return BytesLeft(weights, PlanRewrite(engine, options).report); });
  preview.bytes_without_holders = alone.value_or(preview.bytes_after);
  if (preview.bytes_without_holders < preview.bytes_after) {
    preview.holders = options.drop_signatures;
  }
  return preview;
}

}  // namespace phasor::picture
