#include "daemon/http/metrics.h"

#include <format>

#include "text/format.h"

namespace phasor::http {

std::string ToPrometheus(rpc::Metrics::Reader metrics, double uptime_seconds) {
  std::string text;
  const auto add = [&text](std::string_view name, double value, std::string_view help) {
    text += std::format("# HELP phasor_{0} {1}\n# TYPE phasor_{0} {2}\nphasor_{0} {3}\n", name,
                        help, name.ends_with("_total") ? "counter" : "gauge", NumberText(value));
  };
  add("uptime_seconds", uptime_seconds, "Time since the daemon started.");
  add("graphs", metrics.getGraphs(), "Stored graphs.");
  add("open_graphs", metrics.getOpenGraphs(), "Graphs in memory, copies of files too.");
  add("memory_bytes", metrics.getMemoryBytes(), "Memory that open graphs hold.");
  add("memory_budget_bytes", metrics.getMemoryBudgetBytes(), "Past this, graphs are evicted.");
  add("resident_bytes", metrics.getResidentBytes(), "Resident memory of the process.");
  add("evictions_total", metrics.getEvictions(), "Graphs closed to stay within the budget.");
  add("connections", metrics.getConnections(), "Clients on the socket.");
  add("watchers", metrics.getWatchers(), "Open watch and wait calls.");
  add("revisions_total", metrics.getRevisions(), "Edit lines, loads and other writes applied.");
  add("commits_total", metrics.getCommits(), "Disk syncs of the edit log.");
  add("commit_seconds_total", metrics.getCommitSeconds(), "Time that those syncs took.");
  add("slowest_commit_seconds", metrics.getSlowestCommitSeconds(), "The longest of them.");
  add("snapshots_total", metrics.getSnapshots(), "Snapshots written.");
  add("recomputed_total", metrics.getRecomputed(), "Per-node results computed.");
  add("memo_hits_total", metrics.getMemoHits(), "Results that a question found memoized.");
  return text;
}

}  // namespace phasor::http
