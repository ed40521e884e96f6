// load, create, drop and graphs: which graphs there are.
#include "cli/context.h"
#include "cli/labels.h"

namespace phasor::cli {
namespace {

void PrintLoad(const client::Graph& graph, std::string_view name, const typed::Loaded& answer,
               Console& out) {
  const std::string nodes = Count(answer.getNodes(), "node");
  std::vector<std::string> changes;
  const auto add = [&changes](std::uint64_t count, const char* what) {
    if (count > 0) changes.push_back(Grouped(count) + " " + what);
  };
  add(answer.getAdded(), "added");
  add(answer.getChanged(), "changed");
  add(answer.getRemoved(), "removed");
  add(answer.getRenamed(), "renamed");
  Text line = Bold(name) + ": ";
  if (answer.getCreated()) {
    line += "loaded " + nodes;
  } else {
    line += (changes.empty() ? "no node changed" : out.Join(changes)) + ", " + nodes + " in all";
  }
  if (const std::uint64_t pending = answer.getPending()) {
    line += "; " + Count(pending, "replacement") + " pending";
  }
  out.Line(line + AtRevision(answer.getRevision()));
  if (const std::uint64_t skipped = answer.getSkippedEdges()) {
    out.Line(Yellow("Skipped " + Count(skipped, "invalid edge")));
  }
  const auto stale = Strings(answer.getStale());
  if (stale.empty()) return;
  out.Line(Yellow(Grouped(stale.size()) + " stale, to be run again:"));
  out.List(Labels(graph, stale), "  ");
}

Exit Load(Context& context) {
  const std::string& path = context.args().operands[1];
  const client::Graph graph = context.Graph();
  const auto show = [&](const typed::Loaded& answer) {
    context.Show(answer,
                 [&](Console& out) { PrintLoad(graph, context.args().operands[0], answer, out); });
    context.out().Flush();
  };
  context.NoteUnreadSignature(path);
  context.SetActivity("Loading");
  if (!context.args().Has("watch")) {
    show(typed::Load(graph, path, context.LoadOptions()));
    return Exit::kDone;
  }
  context.SetActivity("");
  typed::LoadAtEachSave(graph, path, context.LoadOptions(), show,
                        [&context](const client::Failure& failure) {
                          context.Report(failure);
                          context.out().Flush();
                        });
}

Exit Create(Context& context) {
  return context.Show(typed::Ask(context.Graph(), &GraphCall::createRequest), [&](Console& out) {
    out.Line("Created " + Bold(context.args().operands[0]));
  });
}

Exit Drop(Context& context) {
  typed::Ask(context.Graph(), &GraphCall::dropRequest);
  const std::string& name = context.args().operands[0];
  return context.Show({{"dropped", name}},
                      [&](Console& out) { out.Line("Dropped " + Bold(name)); });
}

Row GraphRow(rpc::GraphSummary::Reader graph) {
  if (graph.hasRefusal()) {
    return {Bold(ViewOf(graph.getName())), "", "", "",
            Red(ViewOf(graph.getRefusal().getMessage()))};
  }
  return {Bold(ViewOf(graph.getName())), Grouped(graph.getNodes()),
          std::to_string(graph.getRevision()), ByteSize(graph.getDiskBytes()),
          graph.getOpen() ? ByteSize(graph.getMemoryBytes()) : Dim("not open")};
}

Exit Graphs(Context& context) {
  const auto answer = typed::Ask(context.Client(), &DaemonCall::graphsRequest);
  return context.Show(answer, [&](Console& out) {
    std::vector<Row> rows;
    for (const auto graph : answer.getGraphs()) rows.push_back(GraphRow(graph));
    if (rows.empty()) return out.Line("No graphs yet; `phasor load NAME PATH` adds one.");
    out.Table({"GRAPH", "NODES", "REVISION", "ON DISK", "IN MEMORY"}, rows);
  });
}

constexpr Flag kLoadFlags[] = {
    {"watch", "", "Load again at each save, until interrupted"},
    {"derive-signature", "", "Forget a signature that was given or declared, and derive one"},
};

constexpr Command kGraphRows[] = {
    {
        .name = "load",
        .operands = "G PATH",
        .summary = "Load a file, or apply only what changed in it",
        .details =
            "PATH is a GraphDef, MetaGraphDef or SavedModel, binary or text; a SavedModel folder; "
            "a "
            "folder with graph.pb and signature.json; or - for standard input. Loading again says "
            "which analyzers the change makes stale. A signature that was given, and entries that "
            "were "
            "declared, stay "
            "until another is given, or until --derive-signature. A digest of an input's data "
            "follows "
            "that input.",
        .examples = "phasor load census examples/census\n"
                    "phasor load mine graph.pbtxt --signature signature.json --watch",
        .flags = kLoadFlags,
        .paths = Paths::kAsOperand,
        .run = Load,
    },
    {
        .name = "create",
        .operands = "G",
        .summary = "Make an empty graph",
        .details = "A name has letters, digits, _ and -. Fill the graph with `phasor edit`.",
        .examples = "phasor create scratch",
        .run = Create,
    },
    {
        .name = "drop",
        .operands = "G",
        .summary = "Delete a graph",
        .details = "What was replaced in it goes too. The file that it was loaded from stays.",
        .examples = "phasor drop scratch",
        .run = Drop,
    },
    {
        .name = "graphs",
        .summary = "List the graphs",
        .details = "Files that were only asked about by path are not listed.",
        .examples = "phasor graphs",
        .run = Graphs,
    },
};

}  // namespace

extern constexpr Commands kGraphCommands = kGraphRows;

}  // namespace phasor::cli
