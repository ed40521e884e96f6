// `prune` and `dead`: both keep some nodes and all that those need.
#include <algorithm>

#include "engine/rewrite/flow.h"
#include "engine/rewrite/passes.h"
#include "engine/tensorflow/node_details.h"

namespace phasor::rewrite {
namespace {

class Keeper {
 public:
  explicit Keeper(Job& job) : job_(job), draft_(job.draft), kept_(draft_.capacity()) {}

  /// Call KeepUpstream() after the last of these.
  void Keep(VertexId node) { kept_[Index(node)] = true; }

  /// Ids are near topological order, so one sweep down them reads memory in order, and only the few
  /// inputs that it has passed need a search.
  void KeepUpstream() {
    for (std::uint32_t at = draft_.capacity(); at-- > 1;) {
      if (kept_[at]) stack_.push_back(VertexId{at});
      while (!stack_.empty()) {
        const VertexId node = stack_.back();
        stack_.pop_back();
        for (const Edge& input : draft_.Inputs(node)) {
          if (Index(input.source) > at && !kept_[Index(input.source)])
            stack_.push_back(input.source);
          kept_[Index(input.source)] = true;
        }
      }
    }
  }

  /// Keeps a node that TensorFlow's pass would not, unless it is kept already.
  void Protect(VertexId node, Reason reason) {
    if (!draft_.Has(node) || kept_[Index(node)]) return;
    job_.Protect(node, reason);
    MarkUpstream(draft_, node, kept_, stack_, [&](VertexId each) { fresh_.push_back(each); });
  }

  /// Protects what kept nodes are tied to or placed with, and so on.
  void FollowTies(std::vector<Tie> ties) {
    // A variable that was cut needs no initializer, and a replacement no needs.
    std::erase_if(ties, [&](const Tie& tie) { return job_.overridden.contains({tie.node, 0}); });
    std::ranges::stable_sort(ties, {}, &Tie::node);
    std::vector<bool> tied(draft_.capacity());
    for (const Tie& tie : ties) tied[Index(tie.node)] = true;
    const auto follow = [&](VertexId node) {
      if (tied[Index(node)]) {
        for (const Tie& tie : std::ranges::equal_range(ties, node, {}, &Tie::node)) {
          Protect(tie.needed, tie.reason);
        }
      }
      if (!draft_.TraitsOf(node).colocated) return;
      for (const std::string_view name : tf::ColocatedWith(draft_.Definition(node))) {
        Protect(draft_.Find(name), {"'{}' is placed with it", draft_.Name(node)});
      }
    };
    fresh_.clear();
    draft_.ForEachNode([&](VertexId node) {
      if (kept_[Index(node)]) follow(node);
    });
    while (!fresh_.empty()) {
      const VertexId node = fresh_.back();
      fresh_.pop_back();
      follow(node);
    }
  }

  void RemoveTheRest() {
    draft_.ForEachNode([&](VertexId node) {
      if (!kept_[Index(node)]) draft_.Remove(node);
    });
  }

 private:
  Job& job_;
  Draft& draft_;
  std::vector<bool> kept_;
  std::vector<VertexId> stack_;
  /// Protected nodes whose own ties have yet to be followed.
  std::vector<VertexId> fresh_;
};

}  // namespace

bool Prune(Job& job) {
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
    return false;
  }
  Keeper keeper(job);
  for (const Claim& claim : job.claims.all()) {
    if (claim.strength == kTarget && holds(claim)) keeper.Keep(claim.tensor.vertex);
  }
  keeper.KeepUpstream();
  if (job.options.protect) {
    for (const Claim& claim : job.claims.all()) {
      if (holds(claim)) keeper.Protect(claim.tensor.vertex, claim.reason);
    }
    std::vector<Tie> ties = FindInitializerTies(job);
    ties.insert(ties.end(), job.claims.ties().begin(), job.claims.ties().end());
    keeper.FollowTies(std::move(ties));
  }
  keeper.RemoveTheRest();
  job.pruned = true;
  return true;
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
  keeper.KeepUpstream();
  if (job.options.protect) {
    for (const Claim& claim : job.claims.all()) keeper.Protect(claim.tensor.vertex, claim.reason);
    for (const Job::Cut& cut : job.cuts) keeper.Protect(cut.placeholder, {"--cut names it"});
    for (const VertexId node : effects) keeper.Protect(node, {"it has a side effect"});
    keeper.FollowTies({});
  }
  keeper.RemoveTheRest();
}

}  // namespace phasor::rewrite
