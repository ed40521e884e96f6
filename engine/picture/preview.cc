#include "engine/picture/preview.h"

#include <algorithm>
#include <format>
#include <limits>

#include "engine/graph/names.h"
#include "engine/lineage/weights.h"
#include "engine/picture/items.h"
#include "engine/rewrite/rewrite.h"
#include "engine/served/served.h"

namespace phasor::picture {
namespace {

/// "dense" for "model/dense/Relu:0". Python passes keys as keywords, so it must be an identifier.
std::string KeyFor(const Graph& graph, std::string_view tensor) {
  const std::string_view node = TensorName::Parse(tensor).node;
  const std::string_view scope = ScopeOf(node).empty() ? node : ScopeOf(node);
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
    preview.argument = std::format("{}={}", KeyFor(graph, target), target);
  }
  RewriteOptions options = {.report_limit = std::numeric_limits<std::uint32_t>::max(),
                            .keep_named_identities = true,
                            .serving = true};
  (reshape == Reshape::kKeep ? options.keep : options.cut) = {preview.argument};
  const RewriteReport report = PlanDroppingOthers(engine, options);
  preview.dropped = std::move(options.drop_signatures);
  preview.nodes_before = report.nodes_before;
  preview.nodes_after = report.nodes_after;
  for (const Weight& weight : FindWeights(graph).list) {
    preview.bytes_before += weight.bytes;
    if (Stays(weight, report)) preview.bytes_after += weight.bytes;
  }
  return preview;
}

}  // namespace phasor::picture
