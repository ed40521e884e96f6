// replace, value, advance and reset: what the analyzers have computed.
#include "cli/context.h"
#include "cli/labels.h"
#include "protocol/client/json/place.h"
#include "text/json.h"

namespace phasor::cli {
namespace {

/// Checks the JSON here, where the likely cause is known: quotes that the shell took away.
std::string ValueFlag(const Arguments& args) {
  if (!args.Has("value")) return {};
  try {
    const json::value value =
        client::OrFail(JsonParser().Parse(args.Value("value")), client::kUsage);
    return value.is_null() ? "" : JsonText(value);
  } catch (const client::Failure& failure) {
    client::Fail(failure.kind(), R"(--value takes JSON, such as 1.5, '"text"' or '[1, 2]'; {})",
                 failure.what());
  }
}

/// Names the target if there is one, and otherwise counts them.
Text Describe(typed::Texts targets) {
  return Bold(targets.size() == 1 ? Text(targets[0]) : Count(targets.size(), "target"));
}

Exit Replace(Context& context) {
  const Arguments& args = context.args();
  // An unset shell variable must not switch the check off.
  if (args.Has("key") && args.Value("key").empty()) context.RefuseUsage("--key is empty");
  const std::vector<std::string> targets = context.Targets();
  const std::string value = ValueFlag(args);
  const auto answer = typed::Ask(context.Graph(), &GraphCall::replaceRequest, [&](auto params) {
    typed::SetTexts(params.initTargets(targets.size()), targets);
    params.setValue(value);
    params.setKey(args.Value("key"));
    params.setForce(args.Has("force"));
  });
  return context.Show(answer, [&](Console& out) {
    out.Line("Replaced " + Describe(targets) + AtRevision(answer.getRevision()));
  });
}

Exit Value(Context& context) {
  const client::Graph graph = context.Graph();
  const std::vector<std::string> targets = Distinct(context.Targets());
  const auto answer = typed::Ask(graph, &GraphCall::valueRequest, typed::WithTargets(targets));
  return context.ShowEach(answer, answer.getValues(), [&context](auto entry) {
    json::value value;
    if (entry.hasValue()) {
      value = client::OrFail(JsonParser().Parse(ViewOf(entry.getValue())), client::kStorage);
    }
    return value.is_null() ? Dim("no value") : context.out().Clip(JsonText(value), 0);
  });
}

Exit Advance(Context& context) {
  const client::Graph graph = context.Graph();
  const auto answer = typed::Ask(graph, &GraphCall::advanceRequest);
  return context.Show(answer, [&](Console& out) {
    const auto replaced = Strings(answer.getReplaced());
    if (replaced.empty()) return out.Line("Nothing can run now" + AtRevision(answer.getRevision()));
    out.Line("Replaced " + Bold(Count(replaced.size(), "tensor")) +
             AtRevision(answer.getRevision()));
    out.List(Labels(graph, replaced), "  ");
  });
}

Exit Reset(Context& context) {
  const bool all = context.args().Has("all");
  if (all == (context.args().operands.size() > 1)) {
    context.RefuseUsage("give either targets or --all");
  }
  const std::vector<std::string> targets = context.Targets();
  const auto answer = typed::Ask(context.Graph(), &GraphCall::resetRequest, [&](auto params) {
    typed::SetTexts(params.initTargets(targets.size()), targets);
    params.setAll(all);
  });
  return context.Show(answer, [&](Console& out) {
    const Text what = all ? "every replacement" : Describe(targets) + " and all downstream";
    out.Line("Reset " + what + AtRevision(answer.getRevision()));
  });
}

constexpr Flag kReplaceFlags[] = {
    {"value", "JSON", "The result: a number, string or nested list"},
    {"key", "KEY", "The job's key; refuse the result if it has changed since"},
    {"force", "", "Accept a replacement that is still blocked"},
};

constexpr Flag kResetFlags[] = {{"all", "", "Forget every replacement"}};

constexpr Command kReplacementRows[] = {
    {
        .name = "replace",
        .operands = "G T...",
        .summary = "Record that analyzers have run",
        .details =
            "All are replaced in one revision. Another value than before makes the replacements "
            "downstream stale.",
        .examples = "phasor replace mine mean:0 --value 38.6\n"
                    "phasor replace mine vocabulary:0 --value '[\"a\", \"b\"]' --key \"$KEY\"",
        .flags = kReplaceFlags,
        .run = Replace,
    },
    {
        .name = "value",
        .operands = "G T...",
        .summary = "Show what tensors were replaced with",
        .details = "One that is not replaced, or was replaced without a value, has none.",
        .examples = "phasor value mine mean:0",
        .paths = Paths::kAsGraph,
        .run = Value,
    },
    {
        .name = "advance",
        .operands = "G",
        .summary = "Replace everything that can run now",
        .details = "This steps through one phase, in one revision, and records no values.",
        .examples = "phasor advance census",
        .run = Advance,
    },
    {
        .name = "reset",
        .operands = "G [T...]",
        .summary = "Forget replacements, and those downstream",
        .details = "They will have to run again.",
        .examples = "phasor reset mine mean:0\nphasor reset census --all",
        .flags = kResetFlags,
        .run = Reset,
    },
};

}  // namespace

extern constexpr Commands kReplacementCommands = kReplacementRows;

}  // namespace phasor::cli
