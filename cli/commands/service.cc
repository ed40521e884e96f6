// daemon: looking after the service.
#include "cli/context.h"

namespace phasor::cli {
namespace {

std::string Uptime(double seconds) {
  const auto whole = static_cast<std::uint64_t>(seconds);
  if (whole < 120) return Count(whole, "second");
  if (whole < 2 * 3600) return Count(whole / 60, "minute");
  return whole < 48 * 3600 ? Count(whole / 3600, "hour") : Count(whole / (24 * 3600), "day");
}

Text Commits(rpc::Metrics::Reader metrics) {
  const std::uint64_t commits = metrics.getCommits();
  Text text = Count(metrics.getRevisions(), "revision") + " in " + Count(commits, "commit");
  if (commits == 0) return text;
  return text + std::format(", {:.1f} ms on average and {:.1f} ms at most",
                            1000 * metrics.getCommitSeconds() / commits,
                            1000 * metrics.getSlowestCommitSeconds());
}

void PrintDaemon(rpc::Daemon::StatusResults::Reader status, Console& out) {
  out.Line(Bold(Text("phasord ") + ViewOf(status.getVersion())) + " is " + Green("running") +
           std::format(" as process {}, for {}{}", status.getPid(),
                       Uptime(status.getUptimeSeconds()),
                       status.getOnDemand() ? " (started on demand)" : ""));
  out.Table({},
            {{Dim("Socket"), ViewOf(status.getSocket())}, {Dim("Log"), ViewOf(status.getLog())}},
            "  ");
}

void PrintMetrics(rpc::Metrics::Reader metrics, Console& out) {
  out.Table({},
            {
                {Dim("Graphs"), Grouped(metrics.getGraphs()) + " stored, " +
                                    Grouped(metrics.getOpenGraphs()) +
                                    " in memory, copies of files included"},
                {Dim("Memory"), ByteSize(metrics.getResidentBytes()) + " resident; graphs hold " +
                                    ByteSize(metrics.getMemoryBytes()) + " of a " +
                                    ByteSize(metrics.getMemoryBudgetBytes()) + " budget"},
                {Dim("Users"), Count(metrics.getConnections(), "connection") + ", " +
                                   Count(metrics.getWatchers(), "watcher")},
                {Dim("Edits"), Commits(metrics)},
                {Dim("Memos"), Grouped(metrics.getMemoHits()) + " reused, " +
                                   Grouped(metrics.getRecomputed()) + " computed"},
            },
            "  ");
}

Exit Stop(Context& context) {
  context.SetActivity("Stopping");
  const std::optional<std::uint32_t> pid = context.Client().StopDaemon();
  json::object answer = {{"stopped", pid.has_value()}};
  if (pid) answer["pid"] = *pid;
  return context.Show(answer, [&](Console& out) {
    out.Line(pid ? std::format("Stopped the daemon (process {})", *pid) : "No daemon was running");
  });
}

Exit Daemon(Context& context) {
  const std::string& action = context.args().operands[0];
  if (action == "stop") return Stop(context);
  const auto status = action == "start" ? typed::Ask(context.Client(), &DaemonCall::statusRequest)
                                        : typed::DaemonStatus(context.Client());
  return context.Show(status, [&](Console& out) {
    PrintDaemon(status, out);
    if (action == "status") PrintMetrics(status.getMetrics(), out);
  });
}

constexpr Command kServiceRows[] = {
    {
        .name = "daemon",
        .operands = "start|stop|status",
        .summary = "Start, stop or look at the daemon",
        .details = "Any command starts it when needed. `stop` returns when the process is gone, "
                   "and `status` "
                   "starts nothing. One daemon serves the state folder that PHASOR_HOME names.",
        .examples = "phasor daemon status\nPHASOR_HOME=/tmp/trial phasor daemon stop",
        .run = Daemon,
    },
};

}  // namespace

extern constexpr Commands kServiceCommands = kServiceRows;

}  // namespace phasor::cli
