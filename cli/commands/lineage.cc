// inputs, sources, fingerprint and diff: where a tensor comes from, and what a change touches.
#include "cli/context.h"
#include "cli/streamed_answer.h"

namespace phasor::cli {
namespace {

/// Those typed, and with --outputs every output.
std::vector<std::string> TargetsAndOutputs(const Context& context, client::Graph& graph) {
  std::vector<std::string> targets = context.Targets();
  if (!context.args().Has("outputs")) return targets;
  const auto answer = typed::Ask(graph, &GraphCall::signatureRequest);
  for (const auto output : answer.getSignature().getOutputs()) {
    targets.emplace_back(std::format("@{}", ViewOf(output.getName())));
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
    const auto choose = [&](auto question) { question.initInputs().setPrecise(precise); };
    return ShowNameLists(context, graph, {"inputs", TargetsAndOutputs(context, graph), choose});
  }
  const auto answer = typed::Ask(graph, &GraphCall::unusedRequest,
                                 [&](auto params) { params.setPrecise(precise); });
  return context.Show(answer, [&](Console& out) {
    const auto names = Strings(answer.getUnused());
    if (names.empty() && out.is_terminal()) out.Line("Every input is read.");
    out.List(names);
  });
}

Exit Sources(Context& context) {
  const bool data_only = context.args().Has("data-only");
  const auto choose = [&](auto question) { question.initSources().setDataOnly(data_only); };
  StreamedQuestion question = {"sources", context.Targets(), choose};
  client::Graph graph = context.Graph();
  return ShowNameLists(context, graph, std::move(question));
}

Exit Fingerprint(Context& context) {
  if (!NamesTargets(context.args()))
    context.RefuseUsage("give targets, or --outputs for every output");
  client::Graph graph = context.Graph();
  const std::vector<std::string> targets = Distinct(TargetsAndOutputs(context, graph));
  const auto answer = typed::Ask(graph, &GraphCall::fingerprintRequest, [&](auto params) {
    typed::SetTexts(params.initTargets(targets.size()), targets);
    if (context.args().Value("scheme") == "tft") params.setScheme(rpc::Scheme::TFT);
  });
  return context.ShowEach(answer, answer.getFingerprints(), [](auto hex) {
    return hex.hasValue() ? Text(ViewOf(hex.getValue())) : Dim("no key");
  });
}

/// `what` is "outputs" or "analyzers".
void PrintSurvivors(const std::string& what, std::size_t kept,
                    capnp::List<rpc::Difference>::Reader changed, Console& out) {
  if (kept + changed.size() == 0) return;
  out.Line();
  out.Line(Bold("Fingerprints of " + what) + ": " + Green(Grouped(kept) + " kept") +
           (changed.size() == 0 ? Text() : ", " + Yellow(Grouped(changed.size()) + " changed")));
  std::vector<Row> rows;
  for (const auto value : changed) {
    const auto causes = Strings(value.getCauses());
    const Text more = value.getMoreCauses() ? Dim(" and others") : Text();
    rows.push_back({ViewOf(value.getTarget()),
                    causes.empty() ? Text() : Dim("because of ") + out.Join(causes) + more});
  }
  out.Table({}, rows, "  ");
}

void PrintDiff(rpc::Graph::DiffResults::Reader diff, Console& out) {
  std::vector<Text> renamed;
  for (const auto rename : diff.getRenamed()) {
    renamed.push_back(Text(ViewOf(rename.getBefore())) + Dim(" -> ") + ViewOf(rename.getAfter()));
  }
  std::vector<std::string> counts;
  const auto add = [&counts](std::size_t count, const char* what) {
    if (count > 0) counts.push_back(Grouped(count) + " " + what);
  };
  add(diff.getAdded().size(), "added");
  add(diff.getRemoved().size(), "removed");
  add(diff.getChanged().size(), "changed");
  add(renamed.size(), "renamed");
  const auto others = Strings(diff.getOtherChanges());
  const bool same = others.empty() && diff.getChangedOutputs().size() == 0 &&
                    diff.getChangedAnalyzers().size() == 0;
  const Text unchanged = same ? Green("no difference") : Text("none changed");
  out.Line(Bold("Nodes") + ": " + (counts.empty() ? unchanged : out.Join(counts)));
  out.List(Strings(diff.getAdded()), Green("  + "));
  out.List(Strings(diff.getRemoved()), Red("  - "));
  out.List(Strings(diff.getChanged()), Yellow("  ~ "));
  out.List(renamed, Cyan("  = "));
  if (!others.empty()) {
    out.Line();
    out.Line(Bold("Besides the nodes") + ": " + Count(others.size(), "difference"));
    out.List(others, Yellow("  ~ "));
  }
  PrintSurvivors("outputs", diff.getKeptOutputs().size(), diff.getChangedOutputs(), out);
  PrintSurvivors("analyzers", diff.getKeptAnalyzers().size(), diff.getChangedAnalyzers(), out);
}

Exit Diff(Context& context) {
  const client::Graph before = context.Graph(0);
  const auto diff = typed::Diff(before, context.Graph(1));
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

constexpr Command kLineageRows[] = {
    {
        .name = "inputs",
        .operands = "G [T...]",
        .summary = "Show which inputs a target needs",
        .details =
            "A TF2 SavedModel is one big call, so every output seems to need every input until you "
            "add --precise.",
        .examples = "phasor inputs census @age\n"
                    "phasor inputs ./saved_model --outputs --precise\n"
                    "phasor inputs ./saved_model --unused --precise",
        .flags = kInputsFlags,
        .paths = Paths::kAsGraph,
        .run = Inputs,
    },
    {
        .name = "sources",
        .operands = "G NODE...",
        .summary = "Show the Placeholders upstream of nodes",
        .details = "This looks at the graph alone, whatever the signature says.",
        .examples = "phasor sources ./frozen.pb logits --data-only",
        .flags = kSourcesFlags,
        .paths = Paths::kAsGraph,
        .run = Sources,
    },
    {
        .name = "fingerprint",
        .operands = "G [T...]",
        .summary = "Hash how targets are computed",
        .details = "Names, devices, file order and edit history do not count.",
        .examples = "phasor fingerprint census @age\nphasor fingerprint mine mean:0 --scheme tft",
        .flags = kFingerprintFlags,
        .paths = Paths::kAsGraph,
        .run = Fingerprint,
    },
    {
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
    },
};

}  // namespace

extern constexpr Commands kLineageCommands = kLineageRows;

}  // namespace phasor::cli
