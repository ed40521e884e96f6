// load, create, drop and graphs: which graphs there are.
#include "cli/context.h"

namespace phasor::cli {
namespace {

void PrintLoad(std::string_view name, const json::object& answer, Console& out) {
  const std::string nodes = Count(Number(answer, "nodes"), "node");
  std::vector<std::string> changes;
  for (const char* key : {"added", "changed", "removed", "renamed"}) {
    if (Number(answer, key) > 0) changes.push_back(Grouped(Number(answer, key)) + " " + key);
  }
  Text line = Bold(name) + ": ";
  if (answer.at("created").as_bool()) {
    line += "loaded " + nodes;
  } else {
    line += (changes.empty() ? "no node changed" : out.Join(changes)) + ", " + nodes + " in all";
  }
  if (const std::uint64_t pending = Number(answer, "pending")) {
    line += "; " + Count(pending, "replacement") + " pending";
  }
  out.Line(line + AtRevision(answer));
  if (const std::uint64_t skipped = Number(answer, "skipped_edges")) {
    out.Line(Yellow("Skipped " + Count(skipped, "invalid edge")));
  }
  const auto stale = Strings(answer, "stale");
  if (stale.empty()) return;
  out.Line(Yellow(Grouped(stale.size()) + " stale, to be run again:"));
  out.List(stale, "  ");
}

Exit Load(Context& context) {
  const std::string& path = context.args().operands[1];
  const auto show = [&context](const json::object& answer) {
    context.Show(answer, [&](Console& out) { PrintLoad(context.args().operands[0], answer, out); });
    context.out().Flush();
  };
  context.NoteUnreadSignature(path);
  context.SetActivity("Loading");
  if (!context.args().Has("watch")) {
    show(context.Graph().Load(path, context.LoadOptions()));
    return Exit::kDone;
  }
  context.SetActivity("");
  context.Graph().LoadAtEachSave(path, context.LoadOptions(), show,
                                 [&context](const client::Failure& failure) {
                                   context.Report(failure);
                                   context.out().Flush();
                                 });
}

Exit Create(Context& context) {
  return context.Show(context.Graph().Ask("create"), [&](Console& out) {
    out.Line("Created " + Bold(context.args().operands[0]));
  });
}

Exit Drop(Context& context) {
  json::object answer = context.Graph().Ask("drop");
  answer["dropped"] = context.args().operands[0];
  return context.Show(
      answer, [&](Console& out) { out.Line("Dropped " + Bold(String(answer, "dropped"))); });
}

Row GraphRow(const json::object& graph) {
  if (graph.contains("error")) {
    return {Bold(String(graph, "name")), "", "", "", Red(String(graph, "message"))};
  }
  return {Bold(String(graph, "name")), Grouped(Number(graph, "nodes")),
          std::to_string(Number(graph, "revision")), ByteSize(Number(graph, "disk_bytes")),
          graph.at("open").as_bool() ? ByteSize(Number(graph, "memory_bytes")) : Dim("not open")};
}

Exit Graphs(Context& context) {
  const json::object answer = context.Client().Ask("graphs");
  return context.Show(answer, [&](Console& out) {
    std::vector<Row> rows;
    for (const json::value& graph : answer.at("graphs").as_array()) {
      rows.push_back(GraphRow(graph.as_object()));
    }
    if (rows.empty()) return out.Line("No graphs yet; `phasor load NAME PATH` adds one.");
    out.Table({"GRAPH", "NODES", "REVISION", "ON DISK", "IN MEMORY"}, rows);
  });
}

constexpr Flag kLoadFlags[] = {
    {"watch", "", "Load again at each save, until interrupted"},
    {"derive-signature", "", "Forget a signature that was given or declared, and derive one"},
};

}  // namespace

extern constexpr Command kLoad{
    .name = "load",
    .operands = "G PATH",
    .summary = "Load a file, or apply only what changed in it",
    .details =
        "PATH is a GraphDef, MetaGraphDef or SavedModel, binary or text; a SavedModel folder; a "
        "folder with graph.pb and signature.json; or - for standard input. Loading again says "
        "which analyzers the change makes stale. A signature that was given, and entries that were "
        "declared, stay "
        "until another is given, or until --derive-signature. A digest of an input's data follows "
        "that input.",
    .examples =
        "phasor load census examples/census\n"
        "phasor load mine graph.pbtxt --signature signature.json --watch",
    .flags = kLoadFlags,
    .paths = Paths::kAsOperand,
    .run = Load,
};

extern constexpr Command kCreate{
    .name = "create",
    .operands = "G",
    .summary = "Make an empty graph",
    .details = "A name has letters, digits, _ and -. Fill the graph with `phasor edit`.",
    .examples = "phasor create scratch",
    .run = Create,
};

extern constexpr Command kDrop{
    .name = "drop",
    .operands = "G",
    .summary = "Delete a graph",
    .details = "What was replaced in it goes too. The file that it was loaded from stays.",
    .examples = "phasor drop scratch",
    .run = Drop,
};

extern constexpr Command kGraphs{
    .name = "graphs",
    .summary = "List the graphs",
    .details = "Files that were only asked about by path are not listed.",
    .examples = "phasor graphs",
    .run = Graphs,
};

}  // namespace phasor::cli
