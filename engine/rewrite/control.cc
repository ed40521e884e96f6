// `control`: removes control edges and NoOps that order nothing.
#include <algorithm>

#include "engine/rewrite/flow.h"
#include "engine/rewrite/nodes.h"
#include "engine/rewrite/passes.h"

namespace phasor::rewrite {
namespace {

/// Tells which control edges can change what a graph does.
class ControlJudge {
 public:
  explicit ControlJudge(Job& job)
      : draft_(job.draft),
        readers_(draft_),
        follows_effect_(draft_.capacity()),
        follows_read_(draft_.capacity()),
        precedes_write_(draft_.capacity()),
        groups_(draft_.capacity()) {
    draft_.ForEachNode([&](VertexId node) { Classify(node); });
    // Readiness follows control edges, so waiting for a replacement is an order too.
    for (const VertexId entry : draft_.graph().All(VertexKind::kReplacement)) {
      follows_effect_.AddOnce(draft_.graph().Anchor(entry).vertex);
    }
    for (Walk<VertexId>* walk : {&follows_effect_, &follows_read_}) {
      walk->Run([&](VertexId node) {
        for (const Readers::Use use : readers_.Of(node)) walk->AddOnce(use.reader);
      });
    }
    WalkUpstream(draft_, precedes_write_, [](VertexId) {});
    for (const Claim& claim : job.claims.all()) {
      if (IsNoOp(draft_, claim.tensor.vertex)) groups_.AddOnce(claim.tensor.vertex);
    }
    groups_.Run([&](VertexId group) {
      for (const Edge& input : draft_.Inputs(group)) {
        if (IsNoOp(draft_, input.source)) groups_.AddOnce(input.source);
      }
    });
  }

  bool Orders(VertexId source, VertexId reader) const {
    return follows_effect_.Reached(source) || groups_.Reached(reader) ||
           (follows_read_.Reached(source) && precedes_write_.Reached(reader));
  }

 private:
  void Classify(VertexId node) {
    const Traits traits = draft_.TraitsOf(node);
    if (MattersByRunning(draft_, node)) follows_effect_.AddOnce(node);
    if (ChangesState(draft_, node)) precedes_write_.AddOnce(node);
    // Making a handle reads nothing, but any reader of a ref sees the variable's value.
    if (traits.effect == Effect::kReads &&
        (traits.has_ref_output || traits.facts->FindAttr("shared_name") == nullptr)) {
      follows_read_.AddOnce(node);
    }
  }

  Draft& draft_;
  const Readers readers_;
  /// At or below a side effect, or a node that may be dead or in a loop.
  Walk<VertexId> follows_effect_;
  Walk<VertexId> follows_read_;
  Walk<VertexId> precedes_write_;
  /// NoOps that someone runs by name in order to run their inputs.
  Walk<VertexId> groups_;
};

/// Removes the candidates that nothing reads and that only wait or hand a value on, and so on
/// upward. Their inputs become candidates.
void RemoveUnreadWaiters(Job& job, std::vector<bool>& candidates) {
  Draft& draft = job.draft;
  std::vector<std::uint32_t> readers = CountReaders(draft);
  const std::vector<bool> follows_effect = FindMeaningfulControlSources(draft);
  const std::vector<VertexId> followers = FindColocations(draft);
  Walk<VertexId> walk;
  draft.ForEachNode([&](VertexId node) {
    if (candidates[Index(node)]) walk.Add(node);
  });
  walk.Run([&](VertexId node) {
    if (!draft.Has(node) || readers[Index(node)] != 0 || follows_effect[Index(node)]) return;
    if (!IsNoOp(draft, node) && draft.Definition(node).op != "Identity") return;
    if (!job.claims.On(node).empty()) return;
    if (!followers.empty() && followers[Index(node)] != VertexId::kNone) return;
    for (const Edge& input : draft.Inputs(node)) {
      --readers[Index(input.source)];
      candidates[Index(input.source)] = true;
      walk.Add(input.source);
    }
    draft.Remove(node);
  });
}

}  // namespace

void RemoveControlFrom(Job& job, const NodeTest& is_source) {
  Draft& draft = job.draft;
  const std::vector<VertexId> waiters = draft.Select([&](VertexId node) {
    const std::span<const Edge> inputs = draft.Inputs(node);
    return !inputs.empty() && inputs.back().port == kControlPort;
  });
  if (waiters.empty()) return;
  const ControlJudge judge(job);
  std::vector<bool> freed(draft.capacity());
  const std::uint64_t version = draft.version();
  for (const VertexId node : waiters) {
    std::vector<Endpoint> inputs = draft.CopyInputs(node);
    const auto dropped = std::erase_if(inputs, [&](Endpoint input) {
      if (input.port != kControlPort || !is_source(input.vertex)) return false;
      if (judge.Orders(input.vertex, node)) return false;
      freed[Index(input.vertex)] = true;
      return true;
    });
    if (dropped == 0) continue;
    draft.SetInputs(node, inputs);
    freed[Index(node)] = true;
  }
  if (draft.version() == version) return;
  RemoveUnreadWaiters(job, freed);
  RemoveIdentitiesAmong(job, [&](VertexId node) -> bool { return freed[Index(node)]; });
}

void RemoveControl(Job& job) {
  RemoveControlFrom(job, [](VertexId) { return true; });
}

}  // namespace phasor::rewrite
