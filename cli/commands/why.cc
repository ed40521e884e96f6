// why: what a target waits for.
#include <algorithm>

#include "cli/context.h"

namespace phasor::cli {
namespace {

bool HasError(const json::object& why) { return why.contains("error"); }

/// A row for each replacement that is waited for: its tensor, and how it stands.
std::vector<Row> Waits(const json::object& why) {
  auto stale = Strings(why, "stale");
  auto runnable = Strings(why, "runnable");
  std::ranges::sort(stale);
  std::ranges::sort(runnable);
  std::vector<Row> rows;
  for (const std::string_view tensor : Strings(why, "waits_for")) {
    const Text state =
        std::ranges::binary_search(runnable, tensor) ? Green("can run now") : Yellow("blocked");
    rows.push_back(
        {tensor, std::ranges::binary_search(stale, tensor) ? Red("stale") + ", " + state : state});
  }
  return rows;
}

void PrintCauses(const json::object& why, Console& out) {
  out.Table({}, Waits(why), "  ");
  const auto path = Strings(why, "path");
  if (path.size() < 2) return;
  out.Line();
  out.Line(Bold("Path") + ", cause first");
  const std::size_t shown = out.Shown(path.size() - 1, 12);
  for (std::size_t i = 0; i < shown; ++i) out.Line(Dim(i == 0 ? "     " : "  -> ") + path[i]);
  out.NoteOmitted(path.size() - 1 - shown, "     ");
  out.Line(Dim("  -> ") + path.back());
}

Text WaitsFor(const json::object& why) {
  return "waits for " + Count(why.at("waits_for").as_array().size(), "replacement");
}

/// Explains the first need of a replacement that is not ready.
void PrintBlockedNeed(client::Graph& graph, std::string_view tensor, Console& out) {
  const json::object answer = graph.Ask("signature");
  for (const json::value& entry : answer.at("signature").at("replacements").as_array()) {
    if (String(entry.as_object(), "tensor") != tensor) continue;
    for (const std::string_view need : Strings(entry.as_object(), "needs")) {
      const json::object why = graph.Ask("why", {{"target", need}});
      if (why.at("ready").as_bool()) continue;
      out.Line("It needs " + Bold(need) +
               (HasError(why) ? Text(": ") + String(why, "message") : ", which " + WaitsFor(why)));
      return PrintCauses(why, out);
    }
  }
}

void PrintWhy(client::Graph& graph, std::string_view target, const json::object& why,
              Console& out) {
  if (why.at("ready").as_bool()) {
    return out.Line(Bold(target) + " is " + Green("ready") + AtRevision(why));
  }
  const auto waits = Strings(why, "waits_for");
  // A replacement waits for itself, which tells a person nothing.
  if (waits.size() == 1 && (waits[0] == target || waits[0] == std::format("{}:0", target))) {
    out.Line(Bold(target) + " is not replaced: " + Waits(why)[0][1] + AtRevision(why));
    if (Strings(why, "runnable").empty()) PrintBlockedNeed(graph, waits[0], out);
    return;
  }
  if (!HasError(why) || !waits.empty()) {
    out.Line(Bold(target) + " " + WaitsFor(why) + AtRevision(why));
  }
  PrintCauses(why, out);
}

Exit Why(Context& context) {
  const json::array targets = context.Targets();
  if (targets.size() != 1) context.RefuseUsage("give one target");
  client::Graph graph = context.Graph();
  const json::object why = graph.Ask("why", {{"target", targets[0]}});
  if (HasError(why)) context.Complain(String(why, "message"));
  context.Show(why, [&](Console& out) { PrintWhy(graph, targets[0].as_string(), why, out); });
  return HasError(why) ? Exit::kRefused : Exit::kDone;
}

}  // namespace

extern constexpr Command kWhy{
    .name = "why",
    .operands = "G T",
    .summary = "Explain what a target waits for",
    .details =
        "Shows the replacements in its way, and the path from the nearest, or from an error. For a "
        "blocked replacement, the text goes on to the need that holds it up.",
    .examples = "phasor why census @effort",
    .paths = Paths::kAsGraph,
    .run = Why,
};

}  // namespace phasor::cli
