// plan and ready: what can run, and what cannot yet.
#include <algorithm>

#include "cli/context.h"
#include "cli/labels.h"
#include "cli/readiness.h"

namespace phasor::cli {
namespace {

void PrintPhase(const client::Graph& graph, std::size_t number, rpc::Phase::Reader phase,
                std::size_t earlier_tables, Console& out) {
  const auto replacements = Strings(phase.getReplacements());
  const std::uint64_t replaced = phase.getReplaced();
  Text title =
      Bold("Phase " + std::to_string(number)) + ": " + Count(replacements.size(), "replacement");
  if (replaced == replacements.size() && replaced > 0) {
    title += ", " + Green("done");
  } else if (replaced > 0) {
    title += ", " + Yellow(Grouped(replaced) + " replaced");
  }
  out.Line();
  out.Line(title);
  if (const auto inputs = Strings(phase.getInputs()); !inputs.empty()) {
    out.Line(Dim("  reads   ") + Cyan(out.Join(inputs)));
  } else if (number == 1) {
    out.Line(Dim("  reads   ") + "no input" +
             Dim(" (a SavedModel does not say what analyzers read; --signature can)"));
  }
  if (const auto tables = Strings(phase.getTableInitializers()); tables.size() > earlier_tables) {
    out.Line(Dim("  tables  ") + out.Join(tables));
  }
  out.List(Labels(graph, replacements), "  - ");
}

void PrintPlan(const client::Graph& graph, rpc::Graph::PlanResults::Reader plan, Console& out) {
  const auto phases = plan.getPhases();
  if (phases.size() == 0)
    return out.Line("No phases: nothing has to be replaced" + AtRevision(plan.getRevision()));
  std::size_t replacements = 0;
  for (const auto phase : phases) {
    replacements += phase.getReplacements().size();
  }
  out.Line(Bold(Count(phases.size(), "phase")) + ", " + Count(replacements, "replacement") +
           AtRevision(plan.getRevision()));

  const std::size_t shown = out.Shown(phases.size(), 10);
  std::size_t tables = 0;
  for (std::size_t i = 0; i < shown; ++i) {
    PrintPhase(graph, i + 1, phases[i], tables, out);
    tables = phases[i].getTableInitializers().size();
  }
  if (shown < phases.size()) out.Line();
  out.NoteOmitted(phases.size() - shown, "");
  if (phases.size() > 1) {
    PrintSection(Bold("Why " + Grouped(phases.size()) + " phases") +
                     ": each of these waits for the one before",
                 Labels(graph, Strings(plan.getCriticalChain())), out);
  }
}

Exit Plan(Context& context) {
  const client::Graph graph = context.Graph();
  const auto plan = typed::Ask(graph, &GraphCall::planRequest);
  return context.Show(plan, [&](Console& out) { PrintPlan(graph, plan, out); });
}

void PrintRunnable(const client::Graph& graph, rpc::Graph::RunnableResults::Reader answer,
                   Console& out) {
  const auto jobs = answer.getJobs();
  const std::uint64_t replaced = answer.getReplaced();
  const std::uint64_t blocked = answer.getBlocked();
  if (jobs.size() == 0 && blocked == 0) {
    out.Line(Green("No analyzer is left to run") +
             (replaced > 0 ? ": " + Count(replaced, "replacement") + " done" : "") +
             AtRevision(answer.getRevision()));
  } else {
    out.Line(Bold(Grouped(jobs.size()) + " can run now") + ", " + Grouped(blocked) + " blocked, " +
             Grouped(replaced) + " replaced" + AtRevision(answer.getRevision()));
  }
  std::size_t width = 0;
  const std::vector<Text> names = LabelsWithTensors(graph, Strings(answer.getReplacements()));
  for (const Text& name : names) width = std::max(width, name.width());
  std::vector<Row> rows;
  for (const auto value : jobs) {
    const std::string_view tensor = ViewOf(value.getTensor());
    const std::string_view analyzer = ViewOf(value.getAnalyzer());
    rows.push_back(
        {names[rows.size()], Dim(out.Clip(analyzer == tensor ? "" : analyzer, width + 4))});
  }
  out.Table({}, rows, "  ");
  PrintSection(Bold("Table initializers that can run"), Strings(answer.getTableInitializers()),
               out);

  const auto errors = answer.getErrors();
  if (errors.size() == 0) return;
  out.Line();
  out.Line(Bold(Red("Can never run as the graph stands")));
  for (const auto error : errors) {
    out.Line("  " + Bold(ViewOf(error.getTarget())) + ": " +
             ViewOf(error.getRefusal().getMessage()));
  }
}

Exit Ready(Context& context) {
  const client::Graph graph = context.Graph();
  if (context.args().operands.size() > 1) {
    const std::vector<std::string> targets = Distinct(context.Targets());
    const auto answer = typed::Ask(graph, &GraphCall::readyRequest, typed::WithTargets(targets));
    return ShowReadiness(context, answer, answer.getReady());
  }
  const auto answer = typed::Ask(graph, &GraphCall::runnableRequest);
  return context.Show(answer, [&](Console& out) { PrintRunnable(graph, answer, out); });
}

constexpr Command kPhaseRows[] = {
    {
        .name = "plan",
        .operands = "G",
        .summary = "Show every phase, and why there are that many",
        .details =
            "A phase is one pass over the data. The plan runs from the start, whatever has been "
            "replaced.",
        .examples = "phasor plan census\nphasor plan examples/census",
        .paths = Paths::kAsGraph,
        .run = Plan,
    },
    {
        .name = "ready",
        .operands = "G [T...]",
        .summary = "Show what can run now, or whether targets are ready",
        .details = "With targets, the exit status is 0 if all are ready and 1 if not. Without, the "
                   "JSON has "
                   "each job's needs and key.",
        .examples = "phasor ready census\nphasor ready census @age && echo go",
        .paths = Paths::kAsGraph,
        .run = Ready,
    },
};

}  // namespace

extern constexpr Commands kPhaseCommands = kPhaseRows;

}  // namespace phasor::cli
