// export: a graph as a file.
#include "protocol/client/output/export.h"

#include "cli/context.h"
#include "cli/files.h"

namespace phasor::cli {
namespace {

client::ExportOptions ExportOptionsOf(const Arguments& args) {
  const auto given = [&](const char* flag) {
    return args.Has(flag) ? std::optional(args.Value(flag)) : std::nullopt;
  };
  const auto around = args.Values("around");
  return {.format = args.Value("format"),
          .container = args.Value("as"),
          .bound = args.Has("bound"),
          .canonical = args.Has("canonical"),
          .pretty = args.Has("pretty"),
          .around = {around.begin(), around.end()},
          .depth = args.Number("depth"),
          .why = given("why"),
          .scope = given("scope")};
}

Exit Export(Context& context) {
  const Arguments& args = context.args();
  const std::string path = args.Has("output") ? args.Value("output") : "-";
  client::ExportOptions options = ExportOptionsOf(args);
  client::Graph graph = context.Graph();
  if (IsStandardOutput(path)) {
    if (options.format.empty() && path != "-") options.format = "pb";
    if (options.format.empty() && options.AsksForPicture()) options.format = "dot";
    if (options.format.empty()) options.format = context.wants_json() ? "json" : "pbtxt";
    return PrintFile(context, options.format,
                     [&](const auto& sink) { client::Export(graph, options, sink); });
  }
  const std::string in = client::IsPath(args.operands[0]) ? args.operands[0] : "";
  const json::object answer = client::SaveExport(graph, options, path, in, context.ShowProgress());
  return ShowWritten(context, answer);
}

constexpr Flag kExportFlags[] = {
    {.name = "output", .value = "FILE", .help = "Write this file", .letter = 'o'},
    {"format", "pb|pbtxt|json|listing|dot|svg", "Default: FILE's ending, else pbtxt"},
    {"as", "graph|meta-graph|saved-model", "The message around the graph"},
    {"bound", "", "Write replaced values in as constants"},
    {"canonical", "", "Number the nodes (n7), and put each after its inputs"},
    {"pretty", "", "As --canonical, with the op in each name (AddN7)"},
    {"around", "NODE", "Draw this node with its neighbourhood", true},
    {"depth", "N", "How many edges --around goes each way (default: 2)"},
    {"why", "T", "Draw the path from what T waits for"},
    {"scope", "PREFIX", "Draw what is in this name scope; / is the top"},
};

constexpr Command kExportRows[] = {
    {
        .name = "export",
        .operands = "G",
        .summary = "Write a graph out, binary or as text",
        .details =
            "The file appears whole or not at all. It holds a GraphDef, unless --as says otherwise "
            "or "
            "it is named saved_model.* or *.meta. A saved_model.pb gets what it needs to load: a "
            "signature, an init op, and from a path the variables and assets. A listing has one "
            "line a "
            "node, to read or compare. "
            "--canonical is TensorFlow's ToGraphDef, but loses neither nodes nor functions. "
            "dot and svg draw the phases, or else every node, with their readiness; svg needs "
            "Graphviz.",
        .examples = "phasor export census -o census.pb\n"
                    "phasor export ./frozen.pb --format listing | less\n"
                    "phasor export census -o plan.svg\n"
                    "phasor export census --why @effort -o why.svg\n"
                    "phasor export census --bound -o serving.pb\n"
                    "phasor export ./frozen.pb --canonical --pretty -o canonical.pbtxt",
        .flags = kExportFlags,
        .paths = Paths::kAsGraph,
        .run = Export,
    },
};

}  // namespace

extern constexpr Commands kExportCommands = kExportRows;

}  // namespace phasor::cli
