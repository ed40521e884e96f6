#include "engine/questions/phases.h"

#include "engine/explain.h"
#include "engine/graph/label.h"
#include "engine/graph/names.h"
#include "engine/lineage/reach.h"
#include "engine/progress.h"
#include "engine/served/locate.h"

namespace phasor {
namespace {

constexpr std::size_t kMostErrors = 10;

const Agenda& UpdatedAgenda(EngineState& state) {
  Settle(state);
  state.agenda.Update();
  return state.agenda;
}

std::vector<std::string> CriticalChain(EngineState& state, VertexId last) {
  std::vector<std::string> chain;
  for (VertexId id = last; id != VertexId::kNone;
       id = LatestReplacement(state, NeedsOf(state.graph, id))) {
    chain.push_back(NameOf(state.graph, id));
  }
  std::ranges::reverse(chain);
  return chain;
}

Plan MakePlan(EngineState& state) {
  const Graph& graph = state.graph;
  Settle(state);
  for (const VertexId id : graph.All(VertexKind::kInitializer)) RequireNoError(state, {&id, 1});

  Plan plan;
  std::vector<std::vector<VertexId>> needs_by_phase;
  VertexId last = VertexId::kNone;
  for (const VertexId id : graph.All(VertexKind::kReplacement)) {
    const std::vector<VertexId> needs = NeedsOf(graph, id);
    RequireNoError(state, needs);
    const std::size_t passes = state.readiness.Of(id).passes;
    if (passes > plan.phases.size()) {
      plan.phases.resize(passes);
      needs_by_phase.resize(passes);
      last = id;
    }
    Phase& phase = plan.phases[passes - 1];
    phase.replacements.push_back(NameOf(graph, id));
    phase.replaced += state.ledger.IsReplaced(id) ? 1 : 0;
    std::ranges::copy(needs, std::back_inserter(needs_by_phase[passes - 1]));
  }
  for (const VertexId id : graph.All(VertexKind::kInitializer)) {
    for (std::size_t i = state.readiness.Of(id).passes; i < plan.phases.size(); ++i) {
      plan.phases[i].table_initializers.push_back(NameOf(graph, id));
    }
  }
  for (std::size_t i = 0; i < plan.phases.size(); ++i) {
    plan.phases[i].inputs =
        SortedNames(graph, state.Get<NeededInputs>().Members(needs_by_phase[i]));
  }
  plan.critical_chain = CriticalChain(state, last);
  return plan;
}

}  // namespace

Plan GetPlan(Engine& engine) { return MakePlan(engine.state()); }

Runnable GetRunnable(Engine& engine) {
  EngineState& state = engine.state();
  const Graph& graph = state.graph;
  const Agenda& agenda = UpdatedAgenda(state);
  Runnable runnable = {.replaced = state.ledger.replaced_count()};
  for (const VertexId id : agenda.Members(Agenda::kReadyInitializers)) {
    runnable.table_initializers.push_back(NameOf(graph, id));
  }
  for (const VertexId id : agenda.Members(Agenda::kJobs)) {
    runnable.jobs.push_back(DescribeJob(state, id));
  }
  runnable.blocked = CountPending(state) - runnable.jobs.size();
  for (const Agenda::List list : {Agenda::kBrokenInitializers, Agenda::kBrokenJobs}) {
    for (const VertexId id : agenda.Members(list)) {
      if (runnable.errors.size() == kMostErrors) break;
      const auto starts = list == Agenda::kBrokenJobs ? NeedsOf(graph, id) : std::vector{id};
      runnable.errors.push_back({NameOf(graph, id), *Explain(state, starts).error});
    }
  }
  return runnable;
}

bool IsReady(Engine& engine, std::string_view target) {
  EngineState& state = engine.state();
  const std::vector<VertexId> starts = ResolveAtTopLevel(engine, target);
  Settle(state);
  RequireNoError(state, starts);
  return FindingsOf(state, starts).ready();
}

std::optional<bool> PeekReady(Engine& engine, std::string_view target) {
  if (!engine.IsSettled()) return std::nullopt;
  EngineState& state = engine.state();
  const std::vector<VertexId> starts = TryResolveTarget(state.graph, target);
  const Findings findings = FindingsOf(state, starts);
  if (starts.empty() || findings.has_error()) return std::nullopt;
  return findings.ready();
}

Why ExplainWait(Engine& engine, std::string_view target) {
  EngineState& state = engine.state();
  const std::vector<VertexId> starts = ResolveAtTopLevel(engine, target);
  Settle(state);
  Why why = {.ready = FindingsOf(state, starts).ready()};
  if (why.ready) return why;
  for (const VertexId id : WaitedFor(state, starts)) {
    why.waits_for.push_back(NameOf(state.graph, id));
    if (state.ledger.IsStale(id)) why.stale.push_back(why.waits_for.back());
    if (IsRunnable(state, id)) why.runnable.push_back(why.waits_for.back());
  }
  Explanation explanation = Explain(state, starts);
  why.path = std::move(explanation.path);
  // For a node inside a function, the walk began at the top level, so the node itself is appended.
  if (const Located inner = Locate(engine, target); &inner.engine != &engine) {
    why.path.emplace_back(TensorName::Parse(inner.name).node);
  }
  why.error = std::move(explanation.error);
  return why;
}

std::optional<std::string> GetValue(Engine& engine, std::string_view target) {
  EngineState& state = engine.state();
  const std::vector<VertexId> ids = FindReplacements(state.graph, target, ErrorKind::kUsage);
  if (ids.size() != 1) {
    Refuse(ErrorKind::kUsage, "'{}' has {} components; ask for each tensor", target, ids.size());
  }
  Settle(state);
  if (!state.ledger.IsReplaced(ids.front())) return std::nullopt;
  const Ledger::Outcome* outcome = state.ledger.Find(state.fingerprints.KeyOf(ids.front()));
  if (outcome == nullptr || outcome->value.empty()) return std::nullopt;
  return outcome->value;
}

std::optional<std::string> GetLabel(Engine& engine, std::string_view target) {
  const Graph& graph = engine.state().graph;
  const std::vector<VertexId> ids = ResolveTarget(graph, target);
  if (ids.size() != 1 || graph.Kind(ids[0]) != VertexKind::kReplacement) return std::nullopt;
  const std::string_view label = LabelOf(graph, ids[0]);
  return label.empty() ? std::nullopt : std::optional<std::string>(label);
}

Advance PlanAdvance(Engine& engine) {
  EngineState& state = engine.state();
  Advance advance;
  for (const VertexId id : UpdatedAgenda(state).Members(Agenda::kJobs)) {
    advance.replaced.push_back(NameOf(state.graph, id));
  }
  if (!advance.replaced.empty()) advance.batch.MarkReplaced({.targets = advance.replaced});
  return advance;
}

}  // namespace phasor
