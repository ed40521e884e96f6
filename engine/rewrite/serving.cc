// Lets go of all that the signatures do not need, so that `prune` can take it.
#include <algorithm>
#include <map>

#include "engine/graph/state_writes.h"
#include "engine/load/asset_paths.h"
#include "engine/rewrite/flow.h"
#include "engine/rewrite/nodes.h"
#include "engine/rewrite/passes.h"
#include "engine/rewrite/saver.h"
#include "engine/rewrite/side_effects.h"
#include "engine/tensorflow/loader_steps.h"
#include "engine/tensorflow/signature_def.h"

namespace phasor::rewrite {
namespace {

/// An inlined call hands on all its results as one node. Those that nobody fetches become repeats
/// of one that somebody does, so that the others keep their tensor names.
void DropUnfetchedResults(Job& job) {
  Draft& draft = job.draft;
  std::map<VertexId, std::vector<std::int32_t>> fetched;
  for (const Claim& claim : job.claims.all()) {
    if (claim.strength == Claim::Strength::kNamed || !draft.Has(claim.tensor.vertex)) continue;
    if (job.call_results.contains({claim.tensor.vertex, 0})) {
      fetched[claim.tensor.vertex].push_back(claim.tensor.port);
    }
  }
  for (const auto& [call, ports] : fetched) {
    const auto [lowest, highest] = std::ranges::minmax(ports);
    const std::vector<Endpoint> results = draft.CopyInputs(call);
    if (lowest == kControlPort || highest >= std::ssize(results)) continue;
    std::vector<Endpoint> inputs;
    std::vector<tf::DataType> types;
    for (std::int32_t port = 0; port < std::ssize(results); ++port) {
      const bool stays = std::ranges::contains(ports, port);
      if (!stays) job.dead.insert({call, port});
      if (port > highest) continue;
      inputs.push_back(results[stays ? port : lowest]);
      types.push_back(draft.TypeOf({call, stays ? port : lowest}).value_or(tf::DataType::kInvalid));
    }
    if (inputs == results) continue;
    draft.Redefine(call, PassThrough(types, draft.Definition(call).Device()));
    draft.SetInputs(call, inputs);
  }
}

/// A function is handed all that it captured, even what none of its results needs. Inlines the
/// signatures that hold on to a variable, a table or a constant in this way, and no others.
void OpenWastefulSignatures(Job& job) {
  const Graph& graph = job.draft.graph();
  std::vector<VertexId> outputs;
  for (const Claim& claim : job.claims.all()) {
    const bool is_target = claim.strength == Claim::Strength::kTarget && !job.mode.opens_calls;
    const bool is_output =
        claim.role == tf::Mention::Role::kOutput && claim.strength == Claim::Strength::kRunsAlone;
    if ((is_target || is_output) && !job.IsGone(claim.tensor)) {
      outputs.push_back(claim.tensor.vertex);
    }
  }
  if (outputs.empty() || graph.Count(VertexKind::kFunction) == 0) return;
  Job trial(graph, job.options, job.mode);
  OpenCalls(trial, outputs);
  const std::vector<bool> used = DropUnneededEffects(trial.draft, {.served = outputs});
  const std::vector<bool> wasteful = Downstream(job.draft, job.draft.Select([&](VertexId node) {
    return !job.draft.IsAdded(node) && !used[Index(node)] && graph.Inputs(node).empty() &&
           graph[node].op_class != tf::OpClass::kPlaceholder;
  }));
  std::erase_if(outputs, [&](VertexId node) { return !wasteful[Index(node)]; });
  OpenCalls(job, outputs);
}

/// With `trims_saver`, the save op is not a root, since a new one will be made.
EffectRoots FindRoots(Job& job, bool trims_saver, VertexId restore_op) {
  using Role = tf::Mention::Role;
  const bool reshapes = !job.options.keep.empty() || !job.options.cut.empty();
  EffectRoots roots;
  for (const Claim& claim : job.claims.all()) {
    const VertexId node = claim.tensor.vertex;
    if (claim.strength == Claim::Strength::kNamed || job.IsGone(claim.tensor)) continue;
    // A node with no results is there only to run what it waits for.
    const bool is_result = claim.role != Role::kSaver && job.draft.OutputCount(node) != 0;
    if (claim.role == Role::kSaver && trims_saver) {
      if (node == restore_op) roots.loaders.push_back(node);
    } else if (claim.role == Role::kInitOp && job.mode.serving) {
      roots.loaders.push_back(node);
    } else if (is_result && claim.strength == Claim::Strength::kTarget && reshapes) {
      roots.values.push_back(node);
    } else if (is_result && job.mode.serving) {
      roots.served.push_back(node);
    } else {
      roots.whole.push_back(node);
    }
  }
  if (!job.mode.serving) return roots;
  for (const std::string_view op :
       tf::ReadLoaderSteps(job.claims.envelope().meta_graph_rest).init_ops) {
    const VertexId node = FindMentioned(job.draft.graph(), op).vertex;
    if (job.draft.Has(node)) roots.optional_loaders.push_back(node);
  }
  return roots;
}

}  // namespace

void NarrowToTargets(Job& job) {
  if (job.inlined.empty()) return;
  DropUnfetchedResults(job);
  RemoveControl(job);
  DropUnneededEffects(job.draft, FindRoots(job, false, VertexId::kNone));
}

std::optional<std::vector<std::string>> NarrowToSignatures(Job& job) {
  const auto is_savers = [](const Claim& claim) { return claim.role == tf::Mention::Role::kSaver; };
  const bool has_saver = std::ranges::any_of(job.claims.all(), is_savers);
  OpenWastefulSignatures(job);
  Saver saver(job.draft, job.claims.envelope().meta_graph_rest);
  if (has_saver) OpenCalls(job, saver.ops());
  DropUnfetchedResults(job);
  RemoveControl(job);
  const auto readers = has_saver ? saver.FindReaders() : std::vector<VertexId>();
  const std::vector<bool> needed =
      DropUnneededEffects(job.draft, FindRoots(job, readers.has_value(), saver.restore_op()));
  if (!readers) return std::nullopt;
  std::vector<std::string> keys = saver.Narrow(*readers, needed);
  if (keys.empty()) job.claims.Erase(is_savers);
  return keys;
}

bool MayReadUnlistedAssets(Job& job) {
  const Graph& graph = job.draft.graph();
  AssetPaths paths(graph);
  return std::ranges::any_of(tf::AssetFiles(job.claims.envelope().meta_graph_rest),
                             [&](const auto& asset) {
                               const VertexId node = FindMentioned(graph, asset.first).vertex;
                               return job.draft.Has(node) && !paths.OpensOnlyItsFile(node);
                             });
}

}  // namespace phasor::rewrite
