// plan, ready and wait: what can run, and what cannot yet.
#include <algorithm>

#include "cli/context.h"

namespace phasor::cli {
namespace {

void PrintPhase(std::size_t number, const json::object& phase, std::size_t earlier_tables,
                Console& out) {
  const auto replacements = Strings(phase, "replacements");
  const std::uint64_t replaced = Number(phase, "replaced");
  Text title =
      Bold("Phase " + std::to_string(number)) + ": " + Count(replacements.size(), "replacement");
  if (replaced == replacements.size() && replaced > 0) {
    title += ", " + Green("done");
  } else if (replaced > 0) {
    title += ", " + Yellow(Grouped(replaced) + " replaced");
  }
  out.Line();
  out.Line(title);
  if (const auto inputs = Strings(phase, "inputs"); !inputs.empty()) {
    out.Line(Dim("  reads   ") + Cyan(out.Join(inputs)));
  } else if (number == 1) {
    out.Line(Dim("  reads   ") + "no input" +
             Dim(" (a SavedModel does not say what analyzers read; --signature can)"));
  }
  if (const auto tables = Strings(phase, "table_initializers"); tables.size() > earlier_tables) {
    out.Line(Dim("  tables  ") + out.Join(tables));
  }
  out.List(replacements, "  - ");
}

void PrintPlan(const json::object& plan, Console& out) {
  const json::array& phases = plan.at("phases").as_array();
  if (phases.empty()) return out.Line("No phases: nothing has to be replaced" + AtRevision(plan));
  std::size_t replacements = 0;
  for (const json::value& phase : phases) {
    replacements += phase.at("replacements").as_array().size();
  }
  out.Line(Bold(Count(phases.size(), "phase")) + ", " + Count(replacements, "replacement") +
           AtRevision(plan));

  const std::size_t shown = out.Shown(phases.size(), 10);
  std::size_t tables = 0;
  for (std::size_t i = 0; i < shown; ++i) {
    PrintPhase(i + 1, phases[i].as_object(), tables, out);
    tables = phases[i].at("table_initializers").as_array().size();
  }
  if (shown < phases.size()) out.Line();
  out.NoteOmitted(phases.size() - shown, "");
  if (phases.size() > 1) {
    PrintSection(Bold("Why " + Grouped(phases.size()) + " phases") +
                     ": each of these waits for the one before",
                 Strings(plan, "critical_chain"), out);
  }
}

Exit Plan(Context& context) {
  const json::object plan = context.Graph().Ask("plan");
  return context.Show(plan, [&](Console& out) { PrintPlan(plan, out); });
}

void PrintRunnable(const json::object& answer, Console& out) {
  const json::array& jobs = answer.at("jobs").as_array();
  const std::uint64_t replaced = Number(answer, "replaced");
  const std::uint64_t blocked = Number(answer, "blocked");
  if (jobs.empty() && blocked == 0) {
    out.Line(Green("No analyzer is left to run") +
             (replaced > 0 ? ": " + Count(replaced, "replacement") + " done" : "") +
             AtRevision(answer));
  } else {
    out.Line(Bold(Grouped(jobs.size()) + " can run now") + ", " + Grouped(blocked) + " blocked, " +
             Grouped(replaced) + " replaced" + AtRevision(answer));
  }
  std::size_t width = 0;
  for (const auto tensor : Strings(answer, "replacements")) width = std::max(width, tensor.size());
  std::vector<Row> rows;
  for (const json::value& value : jobs) {
    const std::string_view tensor = String(value.as_object(), "tensor");
    const std::string_view analyzer = String(value.as_object(), "analyzer");
    rows.push_back({tensor, Dim(out.Clip(analyzer == tensor ? "" : analyzer, width + 4))});
  }
  out.Table({}, rows, "  ");
  PrintSection(Bold("Table initializers that can run"), Strings(answer, "table_initializers"), out);

  const json::array& errors = answer.at("errors").as_array();
  if (errors.empty()) return;
  out.Line();
  out.Line(Bold(Red("Can never run as the graph stands")));
  for (const json::value& error : errors) {
    out.Line("  " + Bold(String(error.as_object(), "target")) + ": " +
             String(error.as_object(), "message"));
  }
}

Exit ShowReadiness(Context& context, const json::object& answer) {
  const Exit status = context.ShowEach(answer, "ready", [](const json::value& ready) {
    return ready.as_bool() ? Green("ready") : Yellow("not ready");
  });
  if (status != Exit::kDone) return status;
  const auto is_ready = [](const json::key_value_pair& entry) { return entry.value().as_bool(); };
  return std::ranges::all_of(answer.at("ready").as_object(), is_ready) ? Exit::kDone : Exit::kNo;
}

Exit Ready(Context& context) {
  if (context.args().operands.size() > 1) {
    return ShowReadiness(context, context.Graph().Ask("ready", {{"targets", context.Targets()}}));
  }
  const json::object answer = context.Graph().Ask("runnable");
  return context.Show(answer, [&](Console& out) { PrintRunnable(answer, out); });
}

Exit Wait(Context& context) {
  context.SetActivity("Waiting");
  const std::optional<double> timeout = context.args().Number("timeout");
  return ShowReadiness(context, context.Graph().Wait(context.Targets(), timeout));
}

constexpr Flag kWaitFlags[] = {{"timeout", "SECONDS", "Give up after this long, with status 1"}};

}  // namespace

extern constexpr Command kPlan{
    .name = "plan",
    .operands = "G",
    .summary = "Show every phase, and why there are that many",
    .details =
        "A phase is one pass over the data. The plan runs from the start, whatever has been "
        "replaced.",
    .examples = "phasor plan census\nphasor plan examples/census",
    .paths = Paths::kAsGraph,
    .run = Plan,
};

extern constexpr Command kReady{
    .name = "ready",
    .operands = "G [T...]",
    .summary = "Show what can run now, or whether targets are ready",
    .details =
        "With targets, the exit status is 0 if all are ready and 1 if not. Without, the JSON has "
        "each job's needs and key.",
    .examples = "phasor ready census\nphasor ready census @age && echo go",
    .paths = Paths::kAsGraph,
    .run = Ready,
};

extern constexpr Command kWait{
    .name = "wait",
    .operands = "G T...",
    .summary = "Block until targets are ready",
    .details = "A target's error ends the wait. A restart of the daemon does not.",
    .examples = "phasor wait census @age --timeout 60",
    .flags = kWaitFlags,
    .paths = Paths::kAsGraph,
    .run = Wait,
};

}  // namespace phasor::cli
