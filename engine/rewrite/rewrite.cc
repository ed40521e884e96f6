#include "engine/rewrite/rewrite.h"

#include <algorithm>

#include "engine/rewrite/passes.h"
#include "engine/state.h"
#include "text/format.h"

namespace phasor {
namespace rewrite {
namespace {

void CheckFlags(const RewriteOptions& options) {
  const auto runs = [&](Pass pass) {
    return options.passes.empty() || std::ranges::count(options.passes, pass) != 0;
  };
  if (!options.cut.empty() && !runs(Pass::kPrune)) {
    Refuse(ErrorKind::kUsage, "--cut belongs to the pass `prune`; add that pass");
  }
  if (!options.assume.empty() && !runs(Pass::kBranches)) {
    Refuse(ErrorKind::kUsage, "--assume belongs to the pass `branches`; add that pass");
  }
}

/// A result with none of the --keep targets cannot be what was asked for.
void FoldUnlessNothingIsKept(Job& job) {
  const auto has_target = [&] {
    return std::ranges::any_of(job.claims.all(), [&](const Claim& claim) {
      return claim.strength == Claim::Strength::kTarget && !job.IsGone(claim.tensor);
    });
  };
  const bool keeps = !job.options.keep.empty() && has_target();
  FoldBranches(job);
  if (!keeps || has_target()) return;
  Refuse(ErrorKind::kUsage, "cannot keep '{}': {} in a branch that is never taken; {}",
         Join(job.options.keep, "', '"), job.options.keep.size() == 1 ? "it is" : "each is",
         job.options.assume.empty() ? "keep another target"
                                    : "keep another target, or change --assume");
}

void Run(Job& job, Pass pass) {
  switch (pass) {
    case Pass::kPrune:
      if (Prune(job)) return;
      Refuse(ErrorKind::kUsage,
             "`prune` would keep nothing: no output or target is left; name one with --keep");
    case Pass::kDead:
      return RemoveDead(job);
    case Pass::kIdentity:
      return RemoveIdentities(job);
    case Pass::kListArray:
      return RemoveConverters(job);
    case Pass::kInline:
      return InlineCalls(job);
    case Pass::kBranches:
      return FoldUnlessNothingIsKept(job);
  }
}

void Simplify(Job& job, const Meter& meter) {
  // A round seldom leaves work for more than one other, but a graph could be built to.
  constexpr int kMostRounds = 16;
  for (int round = 0; round < kMostRounds; ++round) {
    meter.Poll();
    const std::uint64_t version = job.draft.version();
    // Only the last round's reasons describe the result.
    job.protections.clear();
    FoldUnlessNothingIsKept(job);
    // With no outputs, every node may be one.
    std::ignore = Prune(job);
    RemoveConverters(job);
    RemoveIdentities(job);
    if (job.draft.version() == version) return;
  }
}

}  // namespace
}  // namespace rewrite

Result<Rewrite> PlanRewrite(Engine& engine, const RewriteOptions& options) {
  return Attempt([&] {
    const EngineState& state = engine.state();
    rewrite::CheckFlags(options);
    rewrite::Job job(state.graph, options);
    rewrite::MakeCuts(job);
    rewrite::FixAssumptions(job);
    if (options.passes.empty()) rewrite::Simplify(job, state.meter);
    for (const Pass pass : options.passes) {
      state.meter.Poll();
      rewrite::Run(job, pass);
    }
    rewrite::CheckCuts(job);
    return rewrite::Conclude(job);
  });
}

}  // namespace phasor
