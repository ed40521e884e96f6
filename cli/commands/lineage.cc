// inputs, sources and fingerprint: where a tensor comes from.
#include "cli/columns.h"
#include "cli/context.h"
#include "cli/streamed_answer.h"

namespace phasor::cli {
namespace {

/// Returns the targets that were typed, and with --outputs every output too.
std::vector<std::string> TargetsAndOutputs(const Context& context, client::Graph& graph) {
  std::vector<std::string> targets = context.Targets();
  if (!context.args().Has("outputs")) return targets;
  const auto answer = typed::Ask(graph, &GraphCall::signatureRequest);
  for (const auto output : answer.getSignature().getOutputs()) {
    targets.emplace_back(std::format("@{}", ViewOf(output.getName())));
  }
  if (answer.getSignature().getOutputs().size() != 0) return targets;
  // A model with no signature has its functions for outputs.
  const auto status = typed::Ask(graph, &GraphCall::statusRequest);
  for (const auto function : status.getFunctionsServed()) {
    targets.emplace_back(std::format("@{}", ViewOf(function.getTarget())));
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
  const auto of_columns = typed::Ask(graph, &GraphCall::columnsRequest);
  const Columns columns(of_columns.getColumns());
  json::object beside;
  if (!columns.empty()) beside["columns"] = of_columns.ToJson().at("columns");
  if (!unused) {
    const auto choose = [&](auto question) { question.initInputs().setPrecise(precise); };
    return ShowNameLists(context, graph,
                         {"inputs", TargetsAndOutputs(context, graph), choose, beside}, columns);
  }
  const auto answer = typed::Ask(graph, &GraphCall::unusedRequest,
                                 [&](auto params) { params.setPrecise(precise); });
  json::object whole = answer.ToJson();
  whole.insert(beside.begin(), beside.end());
  return context.Show(whole, [&](Console& out) {
    const auto names = Strings(answer.getUnused());
    if (names.empty() && out.is_terminal()) out.Line("Every input is read.");
    out.List(columns.Group(names));
    // The rest is only for a terminal, since a script would take each line for an unused input.
    if (!out.is_terminal()) return;
    PrintSection(Bold("Read only by analyzers"), columns.Group(Strings(answer.getAnalysisOnly())),
                 out);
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

constexpr Flag kOutputs = {"outputs", "", "Take every output as a target"};

constexpr Flag kInputsFlags[] = {
    kOutputs,
    {"precise", "", "Give only those that can affect the value, looking inside functions"},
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
};

}  // namespace

extern constexpr Commands kLineageCommands = kLineageRows;

}  // namespace phasor::cli
