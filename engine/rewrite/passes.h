// One rewrite in progress, and the steps around its passes. Each may throw a Refusal.
//
// A pass is a `void(Job&)` in a file of its own, with a row in the table in rewrite.cc.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "engine/rewrite/claims.h"
#include "engine/rewrite/draft.h"
#include "engine/rewrite/rewrite.h"

namespace phasor::rewrite {

struct Job {
  Job(const Graph& graph, const RewriteOptions& asked)
      : options(asked), draft(graph), claims(graph, asked) {}

  /// Records that a pass has left the node alone. The report gives the first reason for each node.
  void Protect(VertexId node, Reason reason) { protections.emplace_back(node, reason); }
  bool IsGone(Endpoint tensor) const { return !draft.Has(tensor.vertex) || dead.contains(tensor); }

  const RewriteOptions& options;
  Draft draft;
  Claims claims;
  std::vector<std::pair<VertexId, Reason>> protections;

  struct Cut {
    Endpoint tensor;
    VertexId placeholder;
    bool was_ref;
    bool in_branch;
  };
  std::vector<Cut> cuts;
  /// Tensors that a cut or an assumption has overridden, and that so lose their signature roles.
  TensorSet overridden;
  /// Outputs of remaining nodes that are never produced.
  TensorSet dead;
  /// Nodes that have lost a reader, and that RemoveOrphans() has yet to look at.
  std::vector<VertexId> lost_reader;
  bool pruned = false;
};

using NodeTest = std::function<bool(VertexId)>;

/// The pass `identity`, for some of the Identities.
void RemoveIdentitiesAmong(Job& job, const NodeTest& is_candidate);
/// The pass `control`, for the edges that leave some of the nodes.
void RemoveControlFrom(Job& job, const NodeTest& is_source);
/// Removes the nodes of `lost_reader` that nothing reads or names and that have no side effect, and
/// so on upward.
void RemoveOrphans(Job& job);

/// Turns each `--cut` tensor into a Placeholder.
void MakeCuts(Job& job);
/// Refuses cuts with which the remaining graph could not run.
void CheckCuts(Job& job);
/// Turns each `--assume` tensor into a Const.
void FixAssumptions(Job& job);

/// Refuses to drop a saver, an init op or assets that what remains needs.
void CheckDrops(Job& job);
/// The sum that tf::Envelope::saved_nodes is compared with.
std::uint64_t DigestNodes(Draft& draft);
/// Refuses a model that is unusable without its object graph, which `meta_graph` already lacks.
void CheckRunsWithoutObjectGraph(Draft& draft, std::string_view meta_graph);

/// What variables, tables and other resources need besides their inputs: their initializers.
std::vector<Tie> FindInitializerTies(Job& job);
/// For each node, one node whose `_class` attribute names it, or kNone. Empty if no node has that
/// attribute.
std::vector<VertexId> FindColocations(Draft& draft);

/// The functions that the rewrite leaves without a use, and after `prune` all that have none.
std::vector<VertexId> FindUnusedFunctions(Job& job);
/// Makes the signature, and the rest of the file, fit the nodes that remain.
void EditSignatures(Job& job, Rewrite& rewrite);
/// The difference between the draft and its graph.
Rewrite Conclude(Job& job);

}  // namespace phasor::rewrite
