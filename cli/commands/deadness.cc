// deadness: which tensors a Switch can leave uncomputed, and where that goes wrong.
#include "cli/batches.h"
#include "cli/context.h"

namespace phasor::cli {
namespace {

Text LiveWhen(std::string_view predicate) {
  if (predicate == "true") return Dim("always live");
  return predicate == "false" ? Dim("never live") : Dim("live if ") + Yellow(predicate);
}

void PrintMismatch(std::string_view node, rpc::MismatchEntry::Mismatch::Reader detail,
                   Console& out) {
  const auto live = detail.getLive();
  const auto dead = detail.getDead();
  out.Line();
  out.Line(Bold(node) + ": when " + Yellow(ViewOf(detail.getWhen())));
  out.Table({},
            {{Green("live"), Cyan(ViewOf(live.getInput())), LiveWhen(ViewOf(live.getPredicate()))},
             {Red("dead"), Cyan(ViewOf(dead.getInput())), LiveWhen(ViewOf(dead.getPredicate()))}},
            "  ");
}

/// `details` has an entry for each of the first of `nodes`.
template <typename Details>
void PrintMismatches(rpc::Structure::DeadnessResults::Reader answer, typed::Texts nodes,
                     const Details& details, Console& out) {
  if (nodes.empty()) {
    return out.Line(Green("No mismatch") + ": each node's inputs are live or dead together" +
                    AtRevision(answer.getRevision()));
  }
  out.Line(Yellow(Count(nodes.size(), "node")) + " can get live and dead inputs at once" +
           AtRevision(answer.getRevision()));
  if (!answer.getExact()) {
    out.Line(Dim("Some conditions were too large to compare, so some may be false alarms."));
  }
  std::vector<std::string_view> others;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (i >= details.size() || details[i].hasRefusal()) {
      others.push_back(nodes[i]);
    } else {
      PrintMismatch(nodes[i], details[i].getValue(), out);
    }
  }
  PrintSection(Bold("The others") + Dim(" (--all explains them too)"), others, out);
}

Exit Mismatches(Context& context) {
  const client::Graph graph = context.Graph();
  const auto answer = typed::Ask(graph, &StructureCall::deadnessRequest);
  if (!context.args().Has("all")) {
    return context.Show(answer, [&](Console& out) {
      PrintMismatches(answer, answer.Read(answer.getMismatched()), answer.getDetails(), out);
    });
  }
  const std::vector<std::string> nodes = answer.Read(answer.getMismatched());
  Batches<rpc::Structure::MismatchesResults> all;
  if (answer.getDetails().size() < nodes.size()) {
    all = AskInBatches(graph, &StructureCall::mismatchesRequest, nodes);
    if (all.front().getRevision() != answer.getRevision()) {
      client::Fail("conflict", "the graph changed while its mismatches were explained; ask again");
    }
  }
  json::object whole;
  if (context.wants_json()) {
    whole = answer.ToJson();
    // The daemon has sent the rest of this list already.
    whole.at("mismatched") = json::array(nodes.begin(), nodes.end());
    for (const auto& batch : all) MergeEntries(whole, batch.ToJson());
  }
  return context.Show(whole, [&](Console& out) {
    if (all.empty()) return PrintMismatches(answer, nodes, answer.getDetails(), out);
    const auto details = AllEntries(all, &rpc::Structure::MismatchesResults::Reader::getDetails);
    PrintMismatches(answer, nodes, details, out);
  });
}

Exit Predicates(Context& context) {
  const std::vector<std::string> targets = Distinct(context.Targets());
  const auto answer = AskInBatches(context.Graph(), &StructureCall::predicatesRequest, targets);
  return context.ShowEach(
      answer, AllEntries(answer, &rpc::Structure::PredicatesResults::Reader::getPredicates),
      [](auto formula) { return LiveWhen(ViewOf(formula.getValue())); });
}

Exit Cluster(Context& context) {
  const std::vector<std::string> nodes = context.Targets();
  const auto answer = typed::Ask(context.Graph(), &StructureCall::clusterRequest, [&](auto params) {
    typed::SetTexts(params.initNodes(nodes.size()), nodes);
  });
  return context.Show(answer, [&](Console& out) {
    const bool safe = answer.getSafe();
    out.Line((safe ? Green("Safe to fuse") : Red("Not safe to fuse")) +
             AtRevision(answer.getRevision()));
    out.List(Strings(answer.getReasons()), "  ");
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

constexpr Command kDeadnessRows[] = {
    {
        .name = "deadness",
        .operands = "G [T...]",
        .summary = "Find nodes that a Switch can silently skip",
        .details =
            "A Switch sends its data one way, and leaves the other dead. A node with a dead input "
            "is "
            "skipped, so one whose inputs can differ may lose a live value. Without targets, this "
            "lists those nodes, with which inputs differ and when. A loop's body that reads a "
            "constant "
            "Enter is listed too, though that is harmless. With targets, it shows when each "
            "is live. A cluster is safe if fusing it kills no live output and makes no cycle.",
        .examples = "phasor deadness ./frozen.pb\n"
                    "phasor deadness ./frozen.pb cond/Switch:1 cond/Merge\n"
                    "phasor deadness ./frozen.pb --cluster cond/add cond/mul",
        .flags = kDeadnessFlags,
        .paths = Paths::kAsGraph,
        .run = Deadness,
    },
};

}  // namespace

extern constexpr Commands kDeadnessCommands = kDeadnessRows;

}  // namespace phasor::cli
