// What can run now, and marking it done.

#include "engine/questions/phases.h"
#include "daemon/rpc/edit_decoder.h"
#include "daemon/rpc/graph_service.h"

namespace phasor {
namespace {

/// More targets than this are worth a trip to another thread.
constexpr capnp::uint kMaxTargetsInPlace = 256;

/// False if some target is too slow to answer on the loop thread, as one with an error is.
bool PeekAll(Engine& engine, TextList::Reader targets, rpc::Graph::ReadyResults::Builder results) {
  if (targets.size() > kMaxTargetsInPlace) return false;
  bool known = true;
  AnswerEach(targets, results.initReady(targets.size()), [&](std::string_view target) {
    const std::optional<bool> ready = PeekReady(engine, target);
    known = known && ready.has_value();
    return ready.value_or(false);
  });
  results.setRevision(engine.revision());
  return known;
}

}  // namespace

kj::Promise<void> GraphService::ready(ReadyContext context) {
  Task task = graph_.Question(Pace::kBrief);
  task.shortcut = [context](Engine& engine) mutable {
    try {
      return PeekAll(engine, context.getParams().getTargets(), context.getResults());
    } catch (const kj::Exception&) {
      return false;  // The worker meets the same faulty message, and refuses it.
    }
  };
  return graph_.Serve(context, std::move(task), [](Workspace& graph, auto params, auto results) {
    const auto targets = params.getTargets();
    AnswerEach(targets, results.initReady(targets.size()),
               [&](std::string_view target) { return IsReady(graph.engine(), target); });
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
    const Plan plan = GetPlan(engine);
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
    const Why why = ExplainWait(engine, View(params.getTarget()));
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

kj::Promise<void> GraphService::labels(LabelsContext context) {
  return graph_.Ask(context, [](Engine& engine, auto params, auto results) {
    const auto targets = params.getTargets();
    AnswerEach(targets, results.initLabels(targets.size()),
               [&](std::string_view target) { return GetLabel(engine, target); });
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
