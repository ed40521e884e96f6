// diff: what really differs between two graphs or models.
#include <map>
#include <ranges>
#include <set>

#include "cli/context.h"
#include "cli/labels.h"

namespace phasor::cli {
namespace {

using DiffReader = rpc::Graph::DiffResults::Reader;
using Differences = capnp::List<rpc::Difference>::Reader;

/// `labelled` is the graph in which the changed targets have labels, or null.
void PrintSurvivors(const Text& title, std::size_t kept, Differences changed, Console& out,
                    const client::Graph* labelled = nullptr) {
  if (kept + changed.size() == 0) return;
  out.Line();
  out.Line(Bold(title) + ": " + Green(Grouped(kept) + " kept") +
           (changed.size() == 0 ? Text() : ", " + Yellow(Grouped(changed.size()) + " changed")));
  std::vector<std::string_view> targets;
  for (const auto value : changed) targets.push_back(ViewOf(value.getTarget()));
  const std::vector<Text> names = labelled != nullptr
                                      ? Labels(*labelled, targets)
                                      : std::vector<Text>(targets.begin(), targets.end());
  std::vector<Row> rows;
  for (const auto value : changed) {
    const auto causes = Strings(value.getCauses());
    const Text more = value.getMoreCauses() ? Dim(" and others") : Text();
    rows.push_back({names[rows.size()],
                    causes.empty() ? Text() : Dim("because of ") + out.Join(causes) + more});
  }
  out.Table({}, rows, "  ");
}

void PrintOutputs(DiffReader diff, Console& out) {
  struct Alike {
    std::vector<std::string_view> keys;
    rpc::SignatureDiff::Outputs::Reader outputs;
  };
  // Signatures with the same verdict are printed together, and all that are unchanged last.
  std::map<std::string, Alike> by_verdict;
  std::vector<std::string_view> unchanged;
  for (const auto signature : diff.getSignatures()) {
    const auto outputs = signature.getValue();
    if (!outputs.getAdded() && !outputs.getDropped() && outputs.getChangedOutputs().size() == 0) {
      unchanged.push_back(ViewOf(signature.getKey()));
      continue;
    }
    Alike& alike = by_verdict[std::string(kj::str(outputs).cStr())];
    alike.keys.push_back(ViewOf(signature.getKey()));
    alike.outputs = outputs;
  }
  // The signature in force may be none of the file's.
  if (by_verdict.empty() && (unchanged.empty() || diff.getChangedOutputs().size() > 0)) {
    PrintSurvivors("Outputs", diff.getKeptOutputs().size(), diff.getChangedOutputs(), out);
  }
  const auto sum_up = [&](const std::vector<std::string_view>& keys, const Text& verdict) {
    out.Line();
    out.Line(Bold("Outputs of " + out.Join(keys)) + ": " + verdict);
  };
  for (const auto& [keys, outputs] : by_verdict | std::views::values) {
    if (outputs.getAdded() || outputs.getDropped()) {
      sum_up(keys, outputs.getAdded() ? Green("all added") : Red("all dropped"));
    } else {
      PrintSurvivors("Outputs of " + out.Join(keys), outputs.getKeptOutputs().size(),
                     outputs.getChangedOutputs(), out);
    }
  }
  if (!unchanged.empty()) sum_up(unchanged, Green("all kept"));
}

/// What has become of each node, in a few words.
std::map<std::string_view, Text> DescribeChanges(DiffReader diff) {
  std::map<std::string_view, Text> by_node;
  const auto value = [](capnp::Text::Reader text) {
    return text.size() == 0 ? Dim("none") : Text(ViewOf(text));
  };
  for (const auto change : diff.getChanges()) {
    Text& text = by_node[ViewOf(change.getNode())];
    const std::string_view attribute = ViewOf(change.getAttribute());
    text += text.empty() ? "  " : "; ";
    text += attribute == "contents" ? Text("other contents")
                                    : Text(attribute) + ": " + value(change.getBefore()) +
                                          Dim(" -> ") + value(change.getAfter());
  }
  return by_node;
}

void PrintNodes(DiffReader diff, Console& out) {
  std::vector<Text> renamed;
  for (const auto renames : {diff.getRenamed(), diff.getRenumbered()}) {
    for (const auto rename : renames) {
      renamed.push_back(Text(ViewOf(rename.getBefore())) + Dim(" -> ") + ViewOf(rename.getAfter()));
    }
  }
  std::vector<std::string> counts;
  const auto add = [&counts](std::size_t count, const char* what) {
    if (count > 0) counts.push_back(Grouped(count) + " " + what);
  };
  add(diff.getAdded().size(), "added");
  add(diff.getRemoved().size(), "removed");
  add(diff.getChanged().size(), "changed");
  add(renamed.size(), "renamed");
  const bool same = !diff.getServedDiffers() && diff.getOtherChanges().size() == 0 &&
                    diff.getChangedWeights().size() == 0 && diff.getChangedAssets().size() == 0;
  const Text unchanged = same ? Green("no difference") : Text("none changed");
  out.Line(Bold("Nodes") + ": " + (counts.empty() ? unchanged : out.Join(counts)));
  std::map<std::string_view, Text> changes = DescribeChanges(diff);
  const auto with_changes = [&](capnp::List<capnp::Text>::Reader nodes) {
    std::vector<Text> lines;
    for (const std::string_view node : Strings(nodes)) lines.push_back(node + changes[node]);
    return lines;
  };
  out.List(with_changes(diff.getAdded()), Green("  + "));
  out.List(Strings(diff.getRemoved()), Red("  - "));
  out.List(with_changes(diff.getChanged()), Yellow("  ~ "));
  out.List(renamed, Cyan("  = "));
}

void PrintDiff(const client::Graph& after, DiffReader diff, Console& out) {
  std::set<std::string_view> layers;
  for (const auto change : diff.getChanges()) layers.insert(ViewOf(change.getLayer()));
  layers.erase("");
  if (!layers.empty()) {
    out.Line(Bold("Layers") + ": " + Yellow(out.Join(std::vector(layers.begin(), layers.end()))));
  }
  PrintNodes(diff, out);
  const auto list = [&](const char* title, capnp::List<capnp::Text>::Reader names,
                        const char* noun) {
    if (names.size() == 0) return;
    out.Line();
    out.Line(Bold(title) + ": " + Count(names.size(), noun));
    out.List(Strings(names), Yellow("  ~ "));
  };
  list("Weights", diff.getChangedWeights(), "difference");
  list("Assets", diff.getChangedAssets(), "difference");
  PrintOutputs(diff, out);
  PrintSurvivors("Analyzers", diff.getKeptAnalyzers().size(), diff.getChangedAnalyzers(), out,
                 &after);
  if (const auto phases = diff.getPhases(); phases.size() == 2 && phases[0] != phases[1]) {
    out.Line();
    out.Line(Bold("Phases") + ": " + Grouped(phases[0]) + Dim(" -> ") + Grouped(phases[1]));
  }
  list("Besides the nodes", diff.getOtherChanges(), "difference");
}

Exit Diff(Context& context) {
  const client::Graph before = context.Graph(0);
  const client::Graph after = context.Graph(1);
  const auto diff = typed::Diff(before, after);
  context.Show(diff, [&](Console& out) { PrintDiff(after, diff, out); });
  return context.args().Has("exit-code") && diff.getServedDiffers() ? Exit::kNo : Exit::kDone;
}

constexpr Flag kDiffFlags[] = {
    {"exit-code", "", "Exit with 1 if anything that is served or analysed differs"},
};

constexpr Command kDiffRows[] = {
    {
        .name = "diff",
        .operands = "A B",
        .summary = "Show what really differs between two graphs",
        .details = "Each is a name or a path. It looks inside a model's functions, and names the "
                   "layer, the attribute with its old and new value, and the weight. Renames are "
                   "told apart from changes, and each output or analyzer that differs comes with "
                   "the first changed nodes behind it.",
        .examples = "phasor diff ./model-v1 ./model-v2 --exit-code\n"
                    "phasor diff census examples/census",
        .flags = kDiffFlags,
        .paths = Paths::kAsGraph,
        .run = Diff,
    },
};

}  // namespace

extern constexpr Commands kDiffCommands = kDiffRows;

}  // namespace phasor::cli
