#include "engine/rewrite/rewrite.h"

#include <algorithm>

#include "engine/rewrite/passes.h"
#include "engine/state.h"

namespace phasor {
namespace rewrite {

void FoldBranches(Job& job), Prune(Job& job), RemoveConverters(Job& job),
    RemoveIdentities(Job& job), RemoveDead(Job& job), InlineCalls(Job& job),
    RemoveAsserts(Job& job);

namespace {

struct Pass {
  /// As users type it. `Pass` in protocol/structure.capnp has an entry of the same name.
  std::string_view name;
  void (*run)(Job&);
  /// `simplify` repeats the safe passes, in the order of this table.
  bool safe = false;
};

constexpr Pass kPasses[] = {
    {.name = "branches", .run = FoldBranches, .safe = true},
    {.name = "prune", .run = Prune, .safe = true},
    {.name = "list-array", .run = RemoveConverters, .safe = true},
    {.name = "control", .run = RemoveControl, .safe = true},
    {.name = "identity", .run = RemoveIdentities, .safe = true},
    {.name = "dead", .run = RemoveDead},
    {.name = "inline", .run = InlineCalls},
    {.name = "asserts", .run = RemoveAsserts},
    {.name = "devices", .run = ClearDevices},
};

const Pass& PassNamed(std::string_view name) {
  const Pass* pass = std::ranges::find(kPasses, name, &Pass::name);
  if (pass == std::end(kPasses)) Refuse(ErrorKind::kUsage, "there is no pass '{}'", name);
  return *pass;
}

/// A round seldom leaves work for more than one other, but a graph could be built to.
constexpr int kMostRounds = 16;

/// A settled If or Case becomes a call, and its body may hold further choices.
void OpenChosenBranches(Job& job, const Meter& meter) {
  const std::vector<std::string>& passes = job.options.passes;
  const bool folds = passes.empty() || !job.options.assume.empty();
  for (int round = 0; round < kMostRounds; ++round) {
    meter.Poll();
    OpenCalls(job, TargetNodes(job));
    const std::uint64_t version = job.draft.version();
    if (folds) FoldBranches(job);
    if (job.draft.version() == version) return;
  }
}

}  // namespace

void RunSafePasses(Job& job, const Meter& meter) {
  for (int round = 0; round < kMostRounds; ++round) {
    meter.Poll();
    const std::uint64_t version = job.draft.version();
    // Only the last round's reasons describe the result.
    job.protections.clear();
    for (const Pass& pass : kPasses) {
      if (pass.safe) pass.run(job);
    }
    if (job.draft.version() == version) return;
  }
}

Rewrite Plan(Engine& engine, const RewriteOptions& options, Mode mode) {
  const EngineState& state = engine.state();
  Job job(state.graph, options, std::move(mode));
  ApplyTargets(engine, job);
  if (job.mode.opens_calls) OpenChosenBranches(job, state.meter);
  for (const std::string& pass : options.passes) {
    state.meter.Poll();
    PassNamed(pass).run(job);
  }
  std::optional<ServingNeeds> needs;
  if (job.mode.serving) {
    needs = {.checkpoint_keys = NarrowToSignatures(job)};
  } else if (job.mode.opens_calls) {
    NarrowToTargets(job);
  }
  if (options.passes.empty()) {
    RunSafePasses(job, state.meter);
  } else if (needs) {
    RemoveControl(job);
    Prune(job);
  }
  if (needs) needs->all_assets = MayReadUnlistedAssets(job);
  CheckCuts(job);
  CheckDrops(job);
  Rewrite rewrite = Conclude(job);
  rewrite.report.serving = std::move(needs);
  return rewrite;
}

}  // namespace rewrite

Rewrite PlanRewrite(Engine& engine, const RewriteOptions& options) {
  return rewrite::Plan(engine, options, rewrite::ChooseMode(engine, options, false));
}

}  // namespace phasor
