// order, neighbors and calls: how the nodes are wired.
#include <algorithm>

#include "cli/batches.h"
#include "cli/context.h"
#include "cli/long_list.h"

namespace phasor::cli {
namespace {

/// `ends` has two names for each of `pairs`.
void SetPairs(capnp::List<rpc::EdgeChoice::Pair>::Builder pairs, typed::Texts ends) {
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    pairs[i].setFrom(ends[2 * i]);
    pairs[i].setTo(ends[2 * i + 1]);
  }
}

void SetEdgeFlags(rpc::EdgeChoice::Builder edges, const Arguments& args) {
  const auto extra = args.Values("extra-edge");
  const auto skipped = args.Values("skip-edge");
  SetPairs(edges.initExtra(extra.size() / 2), extra);
  SetPairs(edges.initSkipped(skipped.size() / 2), skipped);
  edges.setDropInvalid(args.Has("skip-invalid-edges"));
}

rpc::OrderKind KindOfOrder(const Arguments& args) {
  if (args.Value("kind") == "pre") return rpc::OrderKind::PRE;
  if (args.Value("kind") == "post") return rpc::OrderKind::POST;
  const bool searches =
      args.Has("kind") || args.Has("backward") || args.Has("from") || args.Has("by");
  return searches ? rpc::OrderKind::REVERSE_POST : rpc::OrderKind::MAINTAINED;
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
  const std::vector<std::string> from = context.FlagTargets("from");
  const auto fill = [&](rpc::Structure::TraverseParams::Builder params) {
    params.setKind(KindOfOrder(args));
    params.setBackward(args.Has("backward"));
    typed::SetTexts(params.initFrom(from.size()), from);
    if (args.Value("by") == "id") params.setBy(rpc::SortKey::ID);
    auto edges = params.initEdges();
    SetEdgeFlags(edges, args);
    edges.setSkipControl(skips("control"));
    // Unless a kind is named, the order is topological.
    edges.setSkipBack(skips("back") || !args.Has("kind"));
  };
  return ShowNodes(context,
                   typed::Ask(GraphWithEdges(context), &StructureCall::traverseRequest, fill));
}

Exit Neighbors(Context& context) {
  const std::vector<std::string> targets = Distinct(context.Targets());
  const auto fill = [&](rpc::Structure::NeighborsParams::Builder params) {
    SetEdgeFlags(params.initEdges(), context.args());
    params.getEdges().setSkipControl(context.args().Has("data-only"));
  };
  const auto answer =
      AskInBatches(GraphWithEdges(context), &StructureCall::neighborsRequest, targets, fill);
  const auto entries = AllEntries(answer, &rpc::Structure::NeighborsResults::Reader::getNeighbors);
  context.Show(answer, [&](Console& out) {
    const auto print_side = [&](const char* label, rpc::Names::Reader side) {
      const std::vector<std::string> names = answer.front().Read(side);
      out.Line(Dim(label) + (names.empty() ? Dim("none") : Cyan(out.Join(names))));
    };
    for (const auto entry : entries) {
      if (entry.hasRefusal()) continue;
      out.Line(Bold(ViewOf(entry.getTarget())));
      print_side("  in   ", entry.getValue().getFanin());
      print_side("  out  ", entry.getValue().getFanout());
    }
  });
  return context.ComplainOfErrors(entries);
}

Exit Calls(Context& context) {
  const auto answer = typed::Ask(context.Graph(), &StructureCall::callsRequest);
  return context.Show(answer, [&](Console& out) {
    const std::vector<std::string> names = answer.Read(answer.getCalls());
    if (names.empty() && out.is_terminal()) out.Line("No node calls a function.");
    std::vector<Row> rows;
    for (std::size_t i = 0; i + 1 < names.size(); i += 2)
      rows.push_back({names[i], Cyan(names[i + 1])});
    out.Table({}, rows);
  });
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

constexpr Command kOrderRows[] = {
    {
        .name = "order",
        .operands = "G",
        .summary = "List the nodes in topological or depth-first order",
        .details = "Each node comes after its inputs, the back edges of loops aside. That order is "
                   "kept as "
                   "the graph is edited, so it depends on the edits. --kind gives TensorFlow's "
                   "name-stable "
                   "searches, which do not; without it, --backward, --from and --by mean '--kind "
                   "reverse-post --skip back'.",
        .examples = "phasor order census | head\n"
                    "phasor order ./frozen.pb --by name\n"
                    "phasor order ./frozen.pb --kind post --backward --from logits --skip control\n"
                    "phasor order ./frozen.pb --extra-edge init logits",
        .flags = kOrderFlags,
        .paths = Paths::kAsGraph,
        .run = Order,
    },
    {
        .name = "neighbors",
        .operands = "G NODE...",
        .summary = "Show what nodes read, and what reads them",
        .details = "Each neighbour appears once, however many edges lead to it.",
        .examples = "phasor neighbors ./frozen.pb logits --data-only\n"
                    "phasor order census | phasor neighbors census - --json",
        .flags = kNeighborsFlags,
        .paths = Paths::kAsGraph,
        .run = Neighbors,
    },
    {
        .name = "calls",
        .operands = "G",
        .summary = "Show the function that each call node calls",
        .details =
            "A call is a PartitionedCall, a StatefulPartitionedCall, a SymbolicGradient, or a node "
            "whose op is a function of the library. If, While and Case are not calls.",
        .examples = "phasor calls ./saved_model",
        .paths = Paths::kAsGraph,
        .run = Calls,
    },
};

}  // namespace

extern constexpr Commands kOrderCommands = kOrderRows;

}  // namespace phasor::cli
