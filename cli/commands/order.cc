// order, neighbors and calls: how the nodes are wired.
#include <algorithm>

#include "cli/batches.h"
#include "cli/context.h"
#include "cli/long_list.h"

namespace phasor::cli {
namespace {

json::array Pairs(std::span<const std::string> ends) {
  json::array pairs;
  for (std::size_t i = 0; i + 1 < ends.size(); i += 2) {
    pairs.push_back(json::object{{"from", ends[i]}, {"to", ends[i + 1]}});
  }
  return pairs;
}

json::object EdgeChoice(const Arguments& args) {
  return {{"extra", Pairs(args.Values("extra-edge"))},
          {"skipped", Pairs(args.Values("skip-edge"))},
          {"drop_invalid", args.Has("skip-invalid-edges")}};
}

/// --skip-invalid-edges is otherwise only for a path, but here it covers the edges typed too.
client::Graph GraphWithEdges(Context& context) {
  const Arguments& args = context.args();
  const bool has_edges = args.Has("extra-edge") || args.Has("skip-edge");
  const bool only_for_edges = std::ranges::all_of(FileFlags(), [&](const Flag& flag) {
    return args.Has(flag.name) == (flag.name == "skip-invalid-edges");
  });
  if (has_edges && only_for_edges && !client::IsPath(args.operands[0])) {
    return context.Client().Named(args.operands[0]);
  }
  return context.Graph();
}

Exit Order(Context& context) {
  const Arguments& args = context.args();
  const auto skips = [&](std::string_view what) {
    return std::ranges::count(args.Values("skip"), what) > 0;
  };
  const bool searches = args.Has("backward") || args.Has("from") || args.Has("by");
  json::object edges = EdgeChoice(args);
  edges["skip_control"] = skips("control");
  // Unless a kind is named, the order is topological.
  edges["skip_back"] = skips("back") || !args.Has("kind");
  json::object params = {{"kind", searches ? "reverse-post" : "maintained"},
                         {"backward", args.Has("backward")},
                         {"from", context.FlagTargets("from")},
                         {"edges", std::move(edges)}};
  for (const char* flag : {"kind", "by"}) {
    if (args.Has(flag)) params[flag] = args.Value(flag);
  }
  client::Graph graph = GraphWithEdges(context);
  return ShowNodes(context, graph, "traverse", std::move(params));
}

Exit Neighbors(Context& context) {
  json::object edges = EdgeChoice(context.args());
  edges["skip_control"] = context.args().Has("data-only");
  const json::array targets = context.Targets();
  client::Graph graph = GraphWithEdges(context);
  const json::object answer =
      AskInBatches(graph, "neighbors", {{"edges", std::move(edges)}}, targets, "neighbors");
  const json::object& entries = answer.at("neighbors").as_object();
  context.Show(answer, [&](Console& out) {
    for (const auto& [node, sides] : entries) {
      if (IsError(sides)) continue;
      out.Line(Bold(node));
      for (const auto& [key, label] : {std::pair{"fanin", "  in   "}, {"fanout", "  out  "}}) {
        const auto names = Strings(sides.get_object(), key);
        out.Line(Dim(label) + (names.empty() ? Dim("none") : Cyan(out.Join(names))));
      }
    }
  });
  return context.ComplainOfErrors(entries);
}

Exit Calls(Context& context) {
  const json::object answer = context.Graph().Ask("calls");
  if (answer.at("calls").as_object().empty()) {
    return context.Show(answer, [](Console& out) {
      if (out.is_terminal()) out.Line("No node calls a function.");
    });
  }
  return context.ShowEach(answer, "calls",
                          [](const json::value& function) { return Cyan(function.as_string()); });
}

constexpr Flag kExtraEdge = {"extra-edge", "A B", "Add an edge, for this question only", true};
constexpr Flag kSkipEdge = {"skip-edge", "A B", "Ignore the edges from A to B", true};

constexpr Flag kOrderFlags[] = {
    {"kind", "pre|post|reverse-post", "List a depth-first search in this order"},
    {"backward", "", "Search against the edges"},
    {"from", "NODE", "Start here, and list only what is reached", true},
    {"by", "name|id", "Visit neighbours by descending name (default) or id"},
    {"skip", "control|back", "Ignore control edges, or the back edges of loops", true},
    kExtraEdge,
    kSkipEdge,
};

constexpr Flag kNeighborsFlags[] = {
    {"data-only", "", "Ignore control edges"}, kExtraEdge, kSkipEdge};

}  // namespace

extern constexpr Command kOrder{
    .name = "order",
    .operands = "G",
    .summary = "List the nodes in topological or depth-first order",
    .details =
        "Each node comes after its inputs, the back edges of loops aside. That order is kept as "
        "the graph is edited, so it depends on the edits. --kind gives TensorFlow's name-stable "
        "searches, which do not; without it, --backward, --from and --by mean '--kind "
        "reverse-post --skip back'.",
    .examples =
        "phasor order census | head\n"
        "phasor order ./frozen.pb --by name\n"
        "phasor order ./frozen.pb --kind post --backward --from logits --skip control\n"
        "phasor order ./frozen.pb --extra-edge init logits",
    .flags = kOrderFlags,
    .paths = Paths::kAsGraph,
    .run = Order,
};

extern constexpr Command kNeighbors{
    .name = "neighbors",
    .operands = "G NODE...",
    .summary = "Show what nodes read, and what reads them",
    .details = "Each neighbour appears once, however many edges lead to it.",
    .examples =
        "phasor neighbors ./frozen.pb logits --data-only\n"
        "phasor order census | phasor neighbors census - --json",
    .flags = kNeighborsFlags,
    .paths = Paths::kAsGraph,
    .run = Neighbors,
};

extern constexpr Command kCalls{
    .name = "calls",
    .operands = "G",
    .summary = "Show the function that each call node calls",
    .details =
        "A call is a PartitionedCall, a StatefulPartitionedCall, a SymbolicGradient, or a node "
        "whose op is a function of the library. If, While and Case are not calls.",
    .examples = "phasor calls ./saved_model",
    .paths = Paths::kAsGraph,
    .run = Calls,
};

}  // namespace phasor::cli
