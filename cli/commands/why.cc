// why: what a target waits for.
#include <algorithm>

#include "cli/context.h"
#include "cli/labels.h"

namespace phasor::cli {
namespace {

using WhyReader = rpc::Graph::WhyResults::Reader;

auto AskWhy(const client::Graph& graph, capnp::Text::Reader target) {
  return typed::Ask(graph, &GraphCall::whyRequest, [&](auto params) { params.setTarget(target); });
}

/// A row for each replacement that is waited for: its name, and how it stands.
std::vector<Row> Waits(const client::Graph& graph, WhyReader why) {
  auto stale = Strings(why.getStale());
  auto runnable = Strings(why.getRunnable());
  std::ranges::sort(stale);
  std::ranges::sort(runnable);
  const auto waits = Strings(why.getWaitsFor());
  const std::vector<Text> names = LabelsWithTensors(graph, waits);
  std::vector<Row> rows;
  for (const std::string_view tensor : waits) {
    const Text state =
        std::ranges::binary_search(runnable, tensor) ? Green("can run now") : Yellow("blocked");
    rows.push_back({names[rows.size()], std::ranges::binary_search(stale, tensor)
                                            ? Red("stale") + ", " + state
                                            : state});
  }
  return rows;
}

void PrintCauses(const client::Graph& graph, WhyReader why, Console& out) {
  out.Table({}, Waits(graph, why), "  ");
  const auto path = Strings(why.getPath());
  if (path.size() < 2) return;
  out.Line();
  out.Line(Bold("Path") + ", cause first");
  const std::size_t shown = out.Shown(path.size() - 1, 12);
  for (std::size_t i = 0; i < shown; ++i) out.Line(Dim(i == 0 ? "     " : "  -> ") + path[i]);
  out.NoteOmitted(path.size() - 1 - shown, "     ");
  out.Line(Dim("  -> ") + path.back());
}

Text WaitsFor(WhyReader why) {
  return "waits for " + Count(why.getWaitsFor().size(), "replacement");
}

/// Explains the first need of a replacement that is not ready.
void PrintBlockedNeed(client::Graph& graph, std::string_view tensor, Console& out) {
  const auto answer = typed::Ask(graph, &GraphCall::signatureRequest);
  for (const auto entry : answer.getSignature().getReplacements()) {
    if (ViewOf(entry.getTensor()) != tensor) continue;
    for (const capnp::Text::Reader need : entry.getNeeds()) {
      const auto why = AskWhy(graph, need);
      if (why.getReady()) continue;
      out.Line("It needs " + Bold(ViewOf(need)) +
               (why.hasError() ? Text(": ") + ViewOf(why.getError().getMessage())
                               : ", which " + WaitsFor(why)));
      return PrintCauses(graph, why, out);
    }
  }
}

void PrintWhy(client::Graph& graph, std::string_view target, WhyReader why, Console& out) {
  if (why.getReady()) {
    return out.Line(Bold(target) + " is " + Green("ready") + AtRevision(why.getRevision()));
  }
  const auto waits = Strings(why.getWaitsFor());
  // A replacement waits for itself, which tells a person nothing.
  if (waits.size() == 1 && (waits[0] == target || waits[0] == std::format("{}:0", target))) {
    out.Line(Bold(target) + " is not replaced: " + Waits(graph, why)[0][1] +
             AtRevision(why.getRevision()));
    if (Strings(why.getRunnable()).empty()) PrintBlockedNeed(graph, waits[0], out);
    return;
  }
  if (!why.hasError() || !waits.empty()) {
    out.Line(Bold(target) + " " + WaitsFor(why) + AtRevision(why.getRevision()));
  }
  PrintCauses(graph, why, out);
}

Exit Why(Context& context) {
  const std::vector<std::string> targets = context.Targets();
  if (targets.size() != 1) context.RefuseUsage("give one target");
  client::Graph graph = context.Graph();
  const auto why = AskWhy(graph, {targets[0].c_str(), targets[0].size()});
  if (why.hasError()) context.Complain(ViewOf(why.getError().getMessage()));
  context.Show(why, [&](Console& out) { PrintWhy(graph, targets[0], why, out); });
  return why.hasError() ? Exit::kRefused : Exit::kDone;
}

constexpr Command kWhyRows[] = {
    {
        .name = "why",
        .operands = "G T",
        .summary = "Explain what a target waits for",
        .details = "Shows the replacements in its way, and the path from the nearest, or from an "
                   "error. For a "
                   "blocked replacement, the text goes on to the need that holds it up.",
        .examples = "phasor why census @effort",
        .paths = Paths::kAsGraph,
        .run = Why,
    },
};

}  // namespace

extern constexpr Commands kWhyCommands = kWhyRows;

}  // namespace phasor::cli
