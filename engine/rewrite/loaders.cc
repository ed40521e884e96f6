// Keeps a rewritten SavedModel loadable, and the same model in each of TensorFlow's loaders.
//
// Sessions and TensorFlow Serving run the top-level graph, after its saver and its init op.
// tf.saved_model.load does so only if the file has no object graph: given one, it runs the
// library's functions and never sees the top level. So an object graph may stay only as long as
// the top level computes what it did when it was saved.
#include <algorithm>

#include "engine/rewrite/flow.h"
#include "engine/rewrite/passes.h"
#include "engine/rewrite/resources.h"
#include "engine/tensorflow/model_edits.h"

namespace phasor::rewrite {
namespace {

/// The nodes that the file names in this role: those that the user drops, or the others.
std::vector<VertexId> NodesInRole(const Job& job, tf::Mention::Role role, bool dropped) {
  std::vector<VertexId> nodes;
  tf::FilterMentions(job.claims.envelope().meta_graph_rest, [&](const tf::Mention& mention) {
    if (mention.role != role || job.claims.IsDropped(mention) != dropped) return true;
    for (const Endpoint tensor : job.claims.Resolve(mention)) nodes.push_back(tensor.vertex);
    return true;
  });
  return nodes;
}

/// The nodes that must still run: kept targets, other signatures' outputs, and the init op.
std::vector<VertexId> NodesThatRun(const Job& job) {
  std::vector<VertexId> nodes = NodesInRole(job, tf::Mention::Role::kOutput, false);
  nodes.append_range(NodesInRole(job, tf::Mention::Role::kInitOp, false));
  for (const Claim& claim : job.claims.all()) {
    if (claim.strength == Claim::Strength::kTarget) nodes.push_back(claim.tensor.vertex);
  }
  std::erase_if(nodes, [&](VertexId node) { return !job.draft.Has(node); });
  return nodes;
}

std::uint64_t DigestNodes(Draft& draft) {
  std::uint64_t sum = 0;
  draft.ForEachNode([&](VertexId node) { sum += tf::DigestNode(draft.Write(node)); });
  return sum;
}

}  // namespace

void CheckDrops(Job& job) {
  using enum tf::Mention::Role;
  if (job.options.drop_signatures.empty() || !job.options.protect) return;
  const std::vector<VertexId> running = NodesThatRun(job);
  const auto used = ResourcesUsedBy(job.draft, running);
  Draft original(job.draft.graph());
  const auto check = [&](tf::Mention::Role role, std::string_view part, std::string_view verb) {
    for (const auto& [key, name] : ResourcesUsedBy(original, NodesInRole(job, role, true))) {
      if (!used.contains(key)) continue;
      Refuse(ErrorKind::kInUse,
             "cannot drop the {0}: it {1} '{2}', which the kept part of the model uses; keep the "
             "{0}, or drop the signatures that use '{2}'",
             part, verb, used.at(key));
    }
  };
  check(kSaver, "saver", "restores");
  check(kInitOp, "init op", "sets up");

  const std::vector<VertexId> assets = NodesInRole(job, kAsset, true);
  Walk<VertexId> walk(job.draft.capacity());
  for (const VertexId node : running) walk.AddOnce(node);
  WalkUpstream(job.draft, walk, [&](VertexId node) {
    if (!std::ranges::contains(assets, node)) return;
    Refuse(ErrorKind::kInUse,
           "cannot drop the assets: '{}' holds the path of one, which a kept output or the init op "
           "reads; keep the assets, or drop what reads them as well",
           job.draft.Name(node));
  });
}

std::uint64_t DigestRewrittenModel(Draft& draft) {
  std::uint64_t sum = DigestNodes(draft);
  for (const VertexId function : draft.graph().All(VertexKind::kFunction)) {
    sum += Hash64(draft.library().Text(function));
  }
  return sum;
}

bool AgreesWithObjectGraph(Draft& draft, const tf::Envelope& envelope) {
  return envelope.saved_nodes == DigestNodes(draft) ||
         envelope.saved_nodes == DigestRewrittenModel(draft);
}

void RequireSignature(std::string_view meta_graph) {
  if (!tf::HasServingSignature(meta_graph)) {
    Refuse(ErrorKind::kUsage,
           "no signature would be left, so no loader could run the model; keep one of them");
  }
}

void RefuseAnonymousTables(Draft& draft) {
  draft.ForEachNode([&](VertexId node) {
    const std::string_view op = draft.Definition(node).op;
    if (!op.starts_with("Anonymous") || !op.contains("Table")) return;
    Refuse(ErrorKind::kUsage,
           "'{}' is an anonymous table, which is empty in every loader once the model has been "
           "changed; save the model again without experimental_is_anonymous",
           draft.Name(node));
  });
}

}  // namespace phasor::rewrite
