// daemon and verify: looking after the service.
#include "cli/context.h"

namespace phasor::cli {
namespace {

std::string Uptime(double seconds) {
  const auto whole = static_cast<std::uint64_t>(seconds);
  if (whole < 120) return Count(whole, "second");
  if (whole < 2 * 3600) return Count(whole / 60, "minute");
  return whole < 48 * 3600 ? Count(whole / 3600, "hour") : Count(whole / (24 * 3600), "day");
}

Text Commits(const json::object& status) {
  const std::uint64_t commits = Number(status, "commits");
  Text text = Count(Number(status, "revisions"), "revision") + " in " + Count(commits, "commit");
  if (commits == 0) return text;
  return text + std::format(", {:.1f} ms on average and {:.1f} ms at most",
                            1000 * status.at("commit_seconds").as_double() / commits,
                            1000 * status.at("slowest_commit_seconds").as_double());
}

void PrintDaemon(const json::object& status, Console& out) {
  out.Line(Bold(Text("phasord ") + String(status, "version")) + " is " + Green("running") +
           std::format(" as process {}, for {}{}", Number(status, "pid"),
                       Uptime(status.at("uptime_seconds").as_double()),
                       status.at("on_demand").as_bool() ? " (started on demand)" : ""));
  out.Table({}, {{Dim("Socket"), String(status, "socket")}, {Dim("Log"), String(status, "log")}},
            "  ");
}

void PrintMetrics(const json::object& status, Console& out) {
  const auto grouped = [&status](const char* key) { return Grouped(Number(status, key)); };
  const auto size = [&status](const char* key) { return ByteSize(Number(status, key)); };
  out.Table(
      {},
      {
          {Dim("Graphs"), grouped("graphs") + " stored, " + grouped("open_graphs") +
                              " in memory, copies of files included"},
          {Dim("Memory"), size("resident_bytes") + " resident; graphs hold " +
                              size("memory_bytes") + " of a " + size("memory_budget_bytes") +
                              " budget"},
          {Dim("Users"), Count(Number(status, "connections"), "connection") + ", " +
                             Count(Number(status, "watchers"), "watcher")},
          {Dim("Edits"), Commits(status)},
          {Dim("Memos"), grouped("memo_hits") + " reused, " + grouped("recomputed") + " computed"},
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
  const json::object status =
      action == "start" ? context.Client().Ask("status") : context.Client().DaemonStatus();
  return context.Show(status, [&](Console& out) {
    PrintDaemon(status, out);
    if (action == "status") PrintMetrics(status, out);
  });
}

Exit Verify(Context& context) {
  context.SetActivity("Verifying");
  const json::object answer = context.Graph().Ask("verify");
  return context.Show(answer, [&](Console& out) {
    out.Line(Bold(context.args().operands[0]) + " is " + Green("sound") + ": checked " +
             Count(Number(answer, "nodes"), "node") + AtRevision(answer));
  });
}

}  // namespace

extern constexpr Command kDaemon{
    .name = "daemon",
    .operands = "start|stop|status",
    .summary = "Start, stop or look at the daemon",
    .details =
        "Any command starts it when needed. `stop` returns when the process is gone, and `status` "
        "starts nothing. One daemon serves the state folder that PHASOR_HOME names.",
    .examples = "phasor daemon status\nPHASOR_HOME=/tmp/trial phasor daemon stop",
    .run = Daemon,
};

extern constexpr Command kVerify{
    .name = "verify",
    .operands = "G",
    .summary = "Check a graph's file and its stored results",
    .details = "Every memoized result is compared with a computation from scratch.",
    .examples = "phasor verify census",
    .run = Verify,
};

}  // namespace phasor::cli
