// One rewrite in progress, and the steps around its passes. Each may throw a Refusal.
//
// A pass is a `void(Job&)` in a file of its own, with a row in the table in rewrite.cc.
#pragma once

#include <utility>
#include <vector>

#include "engine/rewrite/claims.h"
#include "engine/rewrite/draft.h"
#include "engine/rewrite/rewrite.h"

namespace phasor::rewrite {

struct Job {
  Job(const Graph& graph, const RewriteOptions& asked)
      : options(asked), draft(graph), claims(graph, asked) {}

  /// Notes for the report that a pass has left the node alone. Its first reason counts.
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
  /// Tensors that a cut or an assumption has given another source, so that their roles lapse.
  TensorSet overridden;
  /// Outputs of remaining nodes that are never produced.
  TensorSet dead;
  /// Nodes that have lost a reader, and that `branches` has yet to look at.
  std::vector<VertexId> loosened;
  bool pruned = false;
};

/// Turns each `--cut` tensor into a Placeholder.
void MakeCuts(Job& job);
/// Refuses cuts that what remains cannot run with.
void CheckCuts(Job& job);
/// Turns each `--assume` tensor into a Const.
void FixAssumptions(Job& job);

/// Refuses to drop a saver, an init op or assets that what remains needs.
void CheckDrops(Job& job);
/// The sum that tf::Envelope::saved_nodes is compared with.
std::uint64_t DigestNodes(Draft& draft);
/// Refuses a model that only its object graph made usable. `meta_graph` is without that.
void CheckRunsWithoutObjectGraph(Draft& draft, std::string_view meta_graph);

/// What variables, tables and other resources need besides their inputs: their initializers.
std::vector<Tie> FindInitializerTies(Job& job);
/// By node, one that is placed with it, or none. Empty if no node is placed with another.
std::vector<VertexId> FindColocations(Draft& draft);

/// The functions that the rewrite leaves without a use, and after `prune` all that have none.
std::vector<VertexId> FindUnusedFunctions(Job& job);
/// Makes the signature, and the rest of the file, fit the nodes that remain.
void EditSignatures(Job& job, Rewrite& rewrite);
/// The difference between the draft and its graph.
Rewrite Conclude(Job& job);

}  // namespace phasor::rewrite
