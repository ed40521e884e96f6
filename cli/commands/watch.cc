// wait and watch: following readiness as it changes.
#include <poll.h>
#include <unistd.h>

#include <thread>

#include "cli/context.h"
#include "cli/labels.h"
#include "cli/readiness.h"

namespace phasor::cli {
namespace {

void PrintLine(const client::Graph& graph, rpc::WatchLine::Reader line, Console& out) {
  out.Line(Bold("Revision " + std::to_string(line.getRevision())) +
           Dim(line.getSnapshot() ? ", the whole state" : ""));
  out.List(Labels(graph, Strings(line.getStale())), Red("  stale     "));
  out.List(Labels(graph, Strings(line.getReplaced())), Green("  replaced  "));
  out.List(Labels(graph, Strings(line.getRunnable())), Cyan("  runnable  "));
  out.List(Strings(line.getReady()), Green("  ready     "));
  out.List(Labels(graph, Strings(line.getBlocked())), Yellow("  blocked   "));
  out.List(Strings(line.getGone()), Dim("  gone      "));
  for (const auto error : line.getErrors()) {
    out.Line(Red("  error     ") + ViewOf(error.getTarget()) + ": " +
             ViewOf(error.getRefusal().getMessage()));
  }
}

/// Otherwise `phasor watch G | head -1` would last until the next change, which may never come.
void EndWithReader() {
  std::thread([] {
    pollfd output{.fd = STDOUT_FILENO};
    TEMP_FAILURE_RETRY(poll(&output, 1, -1));
    if ((output.revents & POLLERR) != 0) EndForBrokenPipe();
  }).detach();
}

Exit Watch(Context& context) {
  EndWithReader();
  context.SetActivity("");
  const client::Graph graph = context.Graph();
  for (const auto next = typed::Watch(graph, context.Targets());;) {
    const typed::Watched answer = next();
    context.Show(answer, [&](Console& out) { PrintLine(graph, answer.getLine(), out); });
    context.out().Flush();
  }
}

Exit Wait(Context& context) {
  context.SetActivity("Waiting");
  const std::optional<double> timeout = context.args().Number("timeout");
  const client::Graph graph = context.Graph();
  const auto answer = typed::Wait(graph, Distinct(context.Targets()), timeout);
  return ShowReadiness(context, answer, answer.getReady());
}

constexpr Flag kWaitFlags[] = {{"timeout", "SECONDS", "Give up after this long, with status 1"}};

constexpr Command kWatchRows[] = {
    {
        .name = "wait",
        .operands = "G T...",
        .summary = "Block until targets are ready",
        .details = "A target's error ends the wait. A restart of the daemon does not.",
        .examples = "phasor wait census @age --timeout 60",
        .flags = kWaitFlags,
        .paths = Paths::kAsGraph,
        .run = Wait,
    },
    {
        .name = "watch",
        .operands = "G [T...]",
        .summary = "Follow readiness as it changes",
        .details =
            "The first line has the whole state, and later lines what entered each list. Without "
            "targets it follows the outputs, needs and initializers. After a restart of the daemon "
            "it "
            "begins again with the whole state.",
        .examples = "phasor watch census\nphasor watch census @age --json",
        .paths = Paths::kAsGraph,
        .run = Watch,
    },
};

}  // namespace

extern constexpr Commands kWatchCommands = kWatchRows;

}  // namespace phasor::cli
