// One rewrite in progress, and the steps around its passes. Each may throw a Refusal.
//
// A pass is a `void(Job&)` in a file of its own, with a row in the table in rewrite.cc.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "engine/memo/analysis.h"
#include "engine/rewrite/claims.h"
#include "engine/rewrite/draft.h"
#include "engine/rewrite/rewrite.h"

namespace phasor::rewrite {

struct Job {
  Job(const Graph& graph, const RewriteOptions& asked, Mode implied = {})
      : options(asked), mode(std::move(implied)), draft(graph), claims(graph, asked, mode) {}

  /// Records that a pass has left the node alone. The report gives the first reason for each node.
  void Protect(VertexId node, Reason reason) { protections.emplace_back(node, reason); }
  bool IsGone(Endpoint tensor) const { return !draft.Has(tensor.vertex) || dead.contains(tensor); }

  const RewriteOptions& options;
  const Mode mode;
  Draft draft;
  Claims claims;
  std::vector<std::pair<VertexId, Reason>> protections;

  /// A tensor that is to be an input or an output.
  struct Entry {
    Endpoint tensor;
    /// Empty: its node's name.
    std::string key;
    /// The user chose the key, so it may not be changed.
    bool is_exact = false;
  };
  /// What `--keep` names.
  std::vector<Entry> kept;
  /// The inputs and outputs that are to go by another key.
  std::set<std::pair<VertexKind, std::string>> renamed;

  /// Each node that OpenCalls() has added, by the names of the calls around it and its own.
  std::map<std::string, VertexId> inlined;
  /// For each result of a call with several that OpenCalls() has inlined: the node that hands it
  /// on.
  TensorMap call_results;
  /// Whether OpenCalls() takes functions that ask to stay whole, and table initializers.
  bool inlines_marked = mode.freezes;
  bool inlines_initializers = false;

  struct Cut {
    Endpoint tensor;
    VertexId placeholder;
    bool was_ref;
    bool in_branch;
    Entry entry;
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

void RemoveControl(Job& job);
void ClearDevices(Job& job);
void RunSafePasses(Job& job, const Meter& meter);

/// Inlines the calls that `roots` need. Unlike the pass `inline`, it leaves no result waiting for
/// more than its own value and the call's side effects, and nodes keep their names where they can.
void OpenCalls(Job& job, std::span<const VertexId> roots);

/// Claims what `--keep` names, and makes the cuts and the assumptions.
void ApplyTargets(Engine& engine, Job& job);
/// The nodes that `prune` is to keep for their own sake.
std::vector<VertexId> TargetNodes(const Job& job);
/// Frees the targets from the parts of inlined calls that cannot affect them.
void NarrowToTargets(Job& job);
/// The same, and has the saver and the init op serve only what the signatures need. Returns the
/// keys that the saver then restores, or nothing if they cannot be known.
std::optional<std::vector<std::string>> NarrowToSignatures(Job& job);
/// True if the path of an asset reaches an op that could use it to find other files.
bool MayReadUnlistedAssets(Job& job);

/// Turns each tensor into a Placeholder.
void MakeCuts(Job& job, std::span<const Job::Entry> cuts);
/// Refuses cuts with which the remaining graph could not run.
void CheckCuts(Job& job);

struct AssumedTensor {
  Endpoint tensor;
  std::string_view typed;
  bool value;
};
/// Turns each tensor into a Const.
void FixAssumptions(Job& job, std::span<const AssumedTensor> assumptions);

/// Refuses to drop a saver, an init op or assets that what remains needs.
void CheckDrops(Job& job);
/// For tf::Envelope::saved_nodes after a rewrite. It covers the functions too, since the top level
/// may now hold copies of their bodies, which an edit of a function would leave behind.
std::uint64_t DigestRewrittenModel(Draft& draft);
/// Whether the top level still computes what the object graph does.
bool AgreesWithObjectGraph(Draft& draft, const tf::Envelope& envelope);
/// These two refuse a model that is unusable without its object graph.
void RequireSignature(std::string_view meta_graph);
void RefuseAnonymousTables(Draft& draft);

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

/// PlanRewrite(), in a mode of the caller's.
Rewrite Plan(Engine& engine, const RewriteOptions& options, Mode mode);

}  // namespace phasor::rewrite
