#include "engine/rewrite/rewrite.h"

#include <algorithm>

#include "engine/rewrite/passes.h"
#include "engine/state.h"

namespace phasor {
namespace rewrite {

void FoldBranches(Job& job), Prune(Job& job), RemoveConverters(Job& job),
    RemoveIdentities(Job& job), RemoveDead(Job& job), InlineCalls(Job& job),
    RemoveAsserts(Job& job), ClearDevices(Job& job), RemoveControl(Job& job);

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

void CheckFlags(const RewriteOptions& options) {
  const auto runs = [&](std::string_view pass) {
    return options.passes.empty() || std::ranges::contains(options.passes, pass);
  };
  if (!options.cut.empty() && !runs("prune")) {
    Refuse(ErrorKind::kUsage, "--cut belongs to the pass `prune`; add that pass");
  }
  if (!options.assume.empty() && !runs("branches")) {
    Refuse(ErrorKind::kUsage, "--assume belongs to the pass `branches`; add that pass");
  }
}

void RunSafePasses(Job& job, const Meter& meter) {
  // A round seldom leaves work for more than one other, but a graph could be built to.
  constexpr int kMostRounds = 16;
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

}  // namespace
}  // namespace rewrite

Rewrite PlanRewrite(Engine& engine, const RewriteOptions& options) {
  const EngineState& state = engine.state();
  rewrite::CheckFlags(options);
  rewrite::Job job(state.graph, options);
  rewrite::MakeCuts(job);
  rewrite::FixAssumptions(job);
  if (options.passes.empty()) rewrite::RunSafePasses(job, state.meter);
  for (const std::string& pass : options.passes) {
    state.meter.Poll();
    rewrite::PassNamed(pass).run(job);
  }
  rewrite::CheckCuts(job);
  rewrite::CheckDrops(job);
  return rewrite::Conclude(job);
}

}  // namespace phasor
