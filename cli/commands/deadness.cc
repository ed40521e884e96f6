// deadness: which tensors a Switch can leave uncomputed, and where that goes wrong.
#include "cli/batches.h"
#include "cli/context.h"

namespace phasor::cli {
namespace {

Text LiveWhen(std::string_view predicate) {
  if (predicate == "true") return Dim("always live");
  return predicate == "false" ? Dim("never live") : Dim("live if ") + Yellow(predicate);
}

void PrintMismatch(std::string_view node, const json::object& detail, Console& out) {
  const json::object& live = detail.at("live").as_object();
  const json::object& dead = detail.at("dead").as_object();
  out.Line();
  out.Line(Bold(node) + ": when " + Yellow(String(detail, "when")));
  out.Table({},
            {{Green("live"), Cyan(String(live, "input")), LiveWhen(String(live, "predicate"))},
             {Red("dead"), Cyan(String(dead, "input")), LiveWhen(String(dead, "predicate"))}},
            "  ");
}

void PrintMismatches(const json::object& answer, Console& out) {
  const std::vector<std::string_view> nodes = Strings(answer, "mismatched");
  if (nodes.empty()) {
    return out.Line(Green("No mismatch") + ": each node's inputs are live or dead together" +
                    AtRevision(answer));
  }
  out.Line(Yellow(Count(nodes.size(), "node")) + " can get live and dead inputs at once" +
           AtRevision(answer));
  if (!answer.at("exact").as_bool()) {
    out.Line(Dim("Some conditions were too large to compare, so some may be false alarms."));
  }
  const json::object& details = answer.at("details").as_object();
  std::vector<std::string_view> others;
  for (const std::string_view node : nodes) {
    const json::value* detail = details.if_contains(node);
    if (detail == nullptr || IsError(*detail)) {
      others.push_back(node);
    } else {
      PrintMismatch(node, detail->as_object(), out);
    }
  }
  PrintSection(Bold("The others") + Dim(" (--all explains them too)"), others, out);
}

Exit Mismatches(Context& context) {
  client::Graph graph = context.Graph();
  json::object answer = graph.Ask("deadness");
  const json::array& nodes = answer.at("mismatched").as_array();
  if (context.args().Has("all") && answer.at("details").as_object().size() < nodes.size()) {
    json::object all = AskInBatches(graph, "mismatches", {}, nodes, "details");
    if (all.at("revision") != answer.at("revision")) {
      client::Fail("conflict", "the graph changed while its mismatches were explained; ask again");
    }
    answer["details"] = std::move(all.at("details"));
  }
  return context.Show(answer, [&](Console& out) { PrintMismatches(answer, out); });
}

Exit Predicates(Context& context) {
  const json::array targets = context.Targets();
  client::Graph graph = context.Graph();
  return context.ShowEach(AskInBatches(graph, "predicates", {}, targets, "predicates"),
                          "predicates",
                          [](const json::value& formula) { return LiveWhen(formula.as_string()); });
}

Exit Cluster(Context& context) {
  const json::object params = {{"nodes", context.Targets()}};
  const json::object answer = context.Graph().Ask("cluster", params);
  return context.Show(answer, [&](Console& out) {
    const bool safe = answer.at("safe").as_bool();
    out.Line((safe ? Green("Safe to fuse") : Red("Not safe to fuse")) + AtRevision(answer));
    out.List(Strings(answer, "reasons"), "  ");
  });
}

Exit Deadness(Context& context) {
  const Arguments& args = context.args();
  if (args.operands.size() == 1) {
    if (args.Has("cluster")) context.RefuseUsage("name the nodes to fuse");
    return Mismatches(context);
  }
  if (args.Has("all")) context.RefuseUsage("--all explains mismatches, and takes no targets");
  return args.Has("cluster") ? Cluster(context) : Predicates(context);
}

constexpr Flag kDeadnessFlags[] = {
    {"all", "", "Explain every mismatch, not only the first ten"},
    {"cluster", "", "Tell whether the nodes named can be fused into one"},
};

}  // namespace

extern constexpr Command kDeadness{
    .name = "deadness",
    .operands = "G [T...]",
    .summary = "Find nodes that a Switch can silently skip",
    .details =
        "A Switch sends its data one way, and leaves the other dead. A node with a dead input is "
        "skipped, so one whose inputs can differ may lose a live value. Without targets, this "
        "lists those nodes, with which inputs differ and when. A loop's body that reads a constant "
        "Enter is listed too, though that is harmless. With targets, it shows when each "
        "is live. A cluster is safe if fusing it kills no live output and makes no cycle.",
    .examples =
        "phasor deadness ./frozen.pb\n"
        "phasor deadness ./frozen.pb cond/Switch:1 cond/Merge\n"
        "phasor deadness ./frozen.pb --cluster cond/add cond/mul",
    .flags = kDeadnessFlags,
    .paths = Paths::kAsGraph,
    .run = Deadness,
};

}  // namespace phasor::cli
