// inputs, sources, fingerprint and diff: where a tensor comes from, and what a change touches.
#include "cli/context.h"
#include "cli/streamed_answer.h"

namespace phasor::cli {
namespace {

/// Those typed, and with --outputs every output.
json::array TargetsAndOutputs(const Context& context, client::Graph& graph) {
  json::array targets = context.Targets();
  if (!context.args().Has("outputs")) return targets;
  const json::object answer = graph.Ask("signature");
  for (const auto& output : answer.at("signature").at("outputs").as_object()) {
    targets.emplace_back("@" + std::string(output.key()));
  }
  return targets;
}

bool NamesTargets(const Arguments& args) { return args.operands.size() > 1 || args.Has("outputs"); }

Exit Inputs(Context& context) {
  const bool precise = context.args().Has("precise");
  const bool unused = context.args().Has("unused");
  if (unused == NamesTargets(context.args())) {
    context.RefuseUsage("give either targets or --unused, or --outputs for every output");
  }
  client::Graph graph = context.Graph();
  if (!unused) {
    return ShowNameLists(
        context, graph,
        {"inputs", "inputs", TargetsAndOutputs(context, graph), {{"precise", precise}}});
  }
  const json::object answer = graph.Ask("unused", {{"precise", precise}});
  return context.Show(answer, [&](Console& out) {
    const auto names = Strings(answer, "unused");
    if (names.empty() && out.is_terminal()) out.Line("Every input is read.");
    out.List(names);
  });
}

Exit Sources(Context& context) {
  StreamedQuestion question = {
      "sources", "sources", context.Targets(), {{"data_only", context.args().Has("data-only")}}};
  client::Graph graph = context.Graph();
  return ShowNameLists(context, graph, std::move(question));
}

Exit Fingerprint(Context& context) {
  if (!NamesTargets(context.args()))
    context.RefuseUsage("give targets, or --outputs for every output");
  client::Graph graph = context.Graph();
  json::object params = {{"targets", TargetsAndOutputs(context, graph)}};
  if (context.args().Has("scheme")) params["scheme"] = context.args().Value("scheme");
  return context.ShowEach(
      graph.Ask("fingerprint", params), "fingerprints",
      [](const json::value& hex) { return hex.is_null() ? Dim("no key") : Text(hex.as_string()); });
}

/// `what` is "outputs" or "analyzers".
void PrintSurvivors(const json::object& diff, const std::string& what, Console& out) {
  const std::size_t kept = diff.at("kept_" + what).as_array().size();
  const json::array& changed = diff.at("changed_" + what).as_array();
  if (kept + changed.size() == 0) return;
  out.Line();
  out.Line(Bold("Fingerprints of " + what) + ": " + Green(Grouped(kept) + " kept") +
           (changed.empty() ? Text() : ", " + Yellow(Grouped(changed.size()) + " changed")));
  std::vector<Row> rows;
  for (const json::value& value : changed) {
    const auto causes = Strings(value.as_object(), "causes");
    const Text more = value.at("more_causes").as_bool() ? Dim(" and others") : Text();
    rows.push_back({String(value.as_object(), "target"),
                    causes.empty() ? Text() : Dim("because of ") + out.Join(causes) + more});
  }
  out.Table({}, rows, "  ");
}

void PrintDiff(const json::object& diff, Console& out) {
  std::vector<Text> renamed;
  for (const auto& [before, after] : diff.at("renamed").as_object()) {
    renamed.push_back(Text(before) + Dim(" -> ") + after.as_string());
  }
  std::vector<std::string> counts;
  for (const char* key : {"added", "removed", "changed"}) {
    if (const std::size_t count = diff.at(key).as_array().size()) {
      counts.push_back(Grouped(count) + " " + key);
    }
  }
  if (!renamed.empty()) counts.push_back(Grouped(renamed.size()) + " renamed");
  const auto others = Strings(diff, "other_changes");
  const bool same = others.empty() && diff.at("changed_outputs").as_array().empty() &&
                    diff.at("changed_analyzers").as_array().empty();
  const Text unchanged = same ? Green("no difference") : Text("none changed");
  out.Line(Bold("Nodes") + ": " + (counts.empty() ? unchanged : out.Join(counts)));
  out.List(Strings(diff, "added"), Green("  + "));
  out.List(Strings(diff, "removed"), Red("  - "));
  out.List(Strings(diff, "changed"), Yellow("  ~ "));
  out.List(renamed, Cyan("  = "));
  if (!others.empty()) {
    out.Line();
    out.Line(Bold("Besides the nodes") + ": " + Count(others.size(), "difference"));
    out.List(others, Yellow("  ~ "));
  }
  PrintSurvivors(diff, "outputs", out);
  PrintSurvivors(diff, "analyzers", out);
}

Exit Diff(Context& context) {
  client::Graph before = context.Graph(0);
  const json::object diff = context.Graph(1).DiffFrom(before);
  return context.Show(diff, [&](Console& out) { PrintDiff(diff, out); });
}

constexpr Flag kOutputs = {"outputs", "", "Take every output as a target"};

constexpr Flag kInputsFlags[] = {
    kOutputs,
    {"precise", "", "Follow each output through function bodies"},
    {"unused", "", "List the inputs that no output or analyzer reads"},
};
constexpr Flag kSourcesFlags[] = {{"data-only", "", "Ignore control edges"}};
constexpr Flag kFingerprintFlags[] = {
    kOutputs,
    {"scheme", "sound|tft", "tft gives tf.Transform's cache key, with its collisions"},
};

}  // namespace

extern constexpr Command kInputs{
    .name = "inputs",
    .operands = "G [T...]",
    .summary = "Show which inputs a target needs",
    .details =
        "A TF2 SavedModel is one big call, so every output seems to need every input until you "
        "add --precise.",
    .examples =
        "phasor inputs census @age\n"
        "phasor inputs ./saved_model --outputs --precise\n"
        "phasor inputs ./saved_model --unused --precise",
    .flags = kInputsFlags,
    .paths = Paths::kAsGraph,
    .run = Inputs,
};

extern constexpr Command kSources{
    .name = "sources",
    .operands = "G NODE...",
    .summary = "Show the Placeholders upstream of nodes",
    .details = "This looks at the graph alone, whatever the signature says.",
    .examples = "phasor sources ./frozen.pb logits --data-only",
    .flags = kSourcesFlags,
    .paths = Paths::kAsGraph,
    .run = Sources,
};

extern constexpr Command kFingerprint{
    .name = "fingerprint",
    .operands = "G [T...]",
    .summary = "Hash how targets are computed",
    .details = "Names, devices, file order and edit history do not count.",
    .examples = "phasor fingerprint census @age\nphasor fingerprint mine mean:0 --scheme tft",
    .flags = kFingerprintFlags,
    .paths = Paths::kAsGraph,
    .run = Fingerprint,
};

extern constexpr Command kDiff{
    .name = "diff",
    .operands = "A B",
    .summary = "Show what really differs between two graphs",
    .details =
        "Each is a name or a path. Renames are told apart from changes, and each output or "
        "analyzer that loses its fingerprint comes with the first changed nodes behind it. "
        "Weights, assets, signatures and every function count too.",
    .examples = "phasor diff ./model-v1 ./model-v2\nphasor diff census examples/census",
    .paths = Paths::kAsGraph,
    .run = Diff,
};

}  // namespace phasor::cli
