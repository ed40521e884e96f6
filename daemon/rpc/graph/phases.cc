// What can run now, and marking it done.

#include "daemon/rpc/edit_decoder.h"
#include "daemon/rpc/graph_service.h"
#include "engine/phases/questions.h"

namespace phasor {
namespace {

/// More targets than this are worth a trip to another thread.
constexpr capnp::uint kMaxTargetsInPlace = 256;

}  // namespace

kj::Promise<void> GraphService::ready(ReadyContext context) {
  const auto answer = [](Engine& engine, ReadyParams::Reader params,
                         ReadyResults::Builder results) {
    const auto targets = params.getTargets();
    AnswerEach(targets, results.initReady(targets.size()),
               [&](std::string_view target) { return IsReady(engine, target); });
  };
  Task task = graph_.Question(Pace::kBrief);
  if (context.getParams().getTargets().size() <= kMaxTargetsInPlace) {
    task.shortcut = [answer, context](Engine& engine) mutable {
      return kj::runCatchingExceptions([&] {
               answer(engine, context.getParams(), context.getResults());
               context.getResults().setRevision(engine.revision());
             }) == nullptr;
    };
  }
  return graph_.Serve(context, std::move(task),
                      [answer](Workspace& graph, auto params, auto results) {
                        answer(graph.engine(), params, results);
                      });
}

kj::Promise<void> GraphService::runnable(RunnableContext context) {
  return graph_.Ask(context, [](Engine& engine, auto, auto results) {
    const Runnable now = GetRunnable(engine);
    auto replacements = results.initReplacements(now.jobs.size());
    for (capnp::uint i = 0; const Job& job : now.jobs) replacements.set(i++, AsText(job.tensor));
    Fill(results.initTableInitializers(now.table_initializers.size()), now.table_initializers);
    Fill(results.initJobs(now.jobs.size()), now.jobs);
    results.setReplaced(now.replaced);
    results.setBlocked(now.blocked);
    Fill(results.initErrors(now.errors.size()), now.errors);
  });
}

kj::Promise<void> GraphService::plan(PlanContext context) {
  return graph_.Ask(context, [](Engine& engine, auto, auto results) {
    const Plan plan = OrRefuse(GetPlan(engine));
    auto phases = results.initPhases(plan.phases.size());
    for (capnp::uint i = 0; const Phase& phase : plan.phases) {
      auto out = phases[i++];
      Fill(out.initReplacements(phase.replacements.size()), phase.replacements);
      Fill(out.initTableInitializers(phase.table_initializers.size()), phase.table_initializers);
      Fill(out.initInputs(phase.inputs.size()), phase.inputs);
      out.setReplaced(phase.replaced);
    }
    Fill(results.initCriticalChain(plan.critical_chain.size()), plan.critical_chain);
  });
}

kj::Promise<void> GraphService::why(WhyContext context) {
  return graph_.Ask(context, [](Engine& engine, auto params, auto results) {
    const Why why = OrRefuse(ExplainWait(engine, View(params.getTarget())));
    results.setReady(why.ready);
    Fill(results.initWaitsFor(why.waits_for.size()), why.waits_for);
    Fill(results.initStale(why.stale.size()), why.stale);
    Fill(results.initRunnable(why.runnable.size()), why.runnable);
    Fill(results.initPath(why.path.size()), why.path);
    if (why.error) Fill(results.initError(), *why.error);
  });
}

kj::Promise<void> GraphService::value(ValueContext context) {
  return graph_.Ask(context, [](Engine& engine, auto params, auto results) {
    const auto targets = params.getTargets();
    AnswerEach(targets, results.initValues(targets.size()),
               [&](std::string_view target) { return GetValue(engine, target); });
  });
}

kj::Promise<void> GraphService::replace(ReplaceContext context) {
  const auto make = [](Engine&, auto params, auto) {
    Batch batch;
    batch.MarkReplaced(ReadReplace(params));
    return batch;
  };
  return graph_.Write(context, make, Pace::kBrief);
}

kj::Promise<void> GraphService::advance(AdvanceContext context) {
  return graph_.Write(context, [](Engine& engine, auto, auto results) {
    Advance advance = PlanAdvance(engine);
    Fill(results.initReplaced(advance.replaced.size()), advance.replaced);
    return std::move(advance.batch);
  });
}

kj::Promise<void> GraphService::reset(ResetContext context) {
  return graph_.Write(context, [](Engine&, auto params, auto) {
    Batch batch;
    for (const capnp::Text::Reader target : params.getTargets()) batch.Reset(View(target));
    if (params.getAll()) batch.ResetAll();
    return batch;
  });
}

}  // namespace phasor
