// `prune` and `dead`: both keep some nodes and all that those need.
#include <algorithm>
#include <tuple>

#include "engine/rewrite/flow.h"
#include "engine/rewrite/passes.h"
#include "engine/tensorflow/node_details.h"

namespace phasor::rewrite {
namespace {

/// Keeps nodes in rounds. All that a round protects is reported, even a node that another of that
/// round reads, so the report does not depend on the order of the file.
class Keeper {
 public:
  explicit Keeper(Job& job) : job_(job), draft_(job.draft), kept_(draft_.capacity()) {}

  void Keep(VertexId node) { kept_.AddOnce(node); }

  /// Keeps a node that TensorFlow's pass would not, unless it is kept already.
  void Protect(VertexId node, Reason reason) {
    if (!draft_.Has(node) || kept_.Reached(node)) return;
    job_.Protect(node, reason);
    Keep(node);
  }

  /// Keeps what this round's nodes read.
  void EndRound() {
    WalkUpstream(draft_, kept_, [&](VertexId node) { unfollowed_.push_back(node); });
  }

  /// Protects what kept nodes are tied to or placed with, and so on.
  void FollowTies(std::vector<Tie> ties) {
    // A variable that was cut needs no initializer, and a replacement no needs.
    std::erase_if(ties, [&](const Tie& tie) { return job_.overridden.contains({tie.node, 0}); });
    std::ranges::sort(ties, {}, &Tie::node);
    while (!unfollowed_.empty()) {
      std::vector<Tie> round;
      for (const VertexId node : std::exchange(unfollowed_, {})) {
        round.append_range(std::ranges::equal_range(ties, node, {}, &Tie::node));
        if (!draft_.TraitsOf(node).colocated) continue;
        for (const std::string_view name : tf::ColocatedWith(draft_.Definition(node))) {
          round.push_back({node, draft_.Find(name), {"'{}' is placed with it", draft_.Name(node)}});
        }
      }
      std::ranges::sort(round, {}, [](const Tie& tie) {
        return std::tuple(tie.reason.subject, std::string_view(tie.reason.format));
      });
      for (const Tie& tie : round) Protect(tie.needed, tie.reason);
      EndRound();
    }
  }

  void RemoveTheRest() {
    draft_.ForEachNode([&](VertexId node) {
      if (!kept_.Reached(node)) draft_.Remove(node);
    });
  }

 private:
  Job& job_;
  Draft& draft_;
  Walk<VertexId> kept_;
  /// Kept nodes whose ties have yet to be followed.
  std::vector<VertexId> unfollowed_;
};

}  // namespace

void Prune(Job& job) {
  using enum Claim::Strength;
  const auto holds = [&](const Claim& claim) {
    // A signature does not keep an input that has been made a constant.
    const bool lapsed = claim.is_input && job.overridden.contains(claim.tensor);
    return claim.strength >= (job.options.protect ? kKept : kTarget) && !lapsed &&
           !job.IsGone(claim.tensor);
  };
  const bool drops = !job.options.drop_signatures.empty();
  if (std::ranges::none_of(job.claims.all(), [&](const Claim& claim) {
        return holds(claim) && (claim.strength == kTarget || drops);
      })) {
    // With no outputs, every node may be one, so the safe passes keep them all.
    if (job.options.passes.empty()) return;
    Refuse(ErrorKind::kUsage,
           "`prune` would keep nothing: no output or target is left; name one with --keep");
  }
  Keeper keeper(job);
  for (const Claim& claim : job.claims.all()) {
    if (claim.strength == kTarget && holds(claim)) keeper.Keep(claim.tensor.vertex);
  }
  keeper.EndRound();
  if (job.options.protect) {
    for (const Claim& claim : job.claims.all()) {
      if (holds(claim)) keeper.Protect(claim.tensor.vertex, claim.reason);
    }
    keeper.EndRound();
    std::vector<Tie> ties = FindInitializerTies(job);
    ties.append_range(job.claims.ties());
    keeper.FollowTies(std::move(ties));
  }
  keeper.RemoveTheRest();
  job.pruned = true;
}

void RemoveDead(Job& job) {
  Keeper keeper(job);
  std::vector<VertexId> effects;
  job.draft.ForEachNode([&](VertexId node) {
    const Traits traits = job.draft.TraitsOf(node);
    if (traits.stateful || traits.IsControlFlow()) {
      keeper.Keep(node);
    } else if (traits.effect != Effect::kNone) {
      effects.push_back(node);
    }
  });
  keeper.EndRound();
  if (job.options.protect) {
    for (const Claim& claim : job.claims.all()) keeper.Protect(claim.tensor.vertex, claim.reason);
    for (const Job::Cut& cut : job.cuts) keeper.Protect(cut.placeholder, {"--cut names it"});
    keeper.EndRound();
    for (const VertexId node : effects) keeper.Protect(node, {"it has a side effect"});
    keeper.EndRound();
    keeper.FollowTies({});
  }
  keeper.RemoveTheRest();
}

}  // namespace phasor::rewrite
