// export: a graph as a file.
#include "cli/context.h"
#include "cli/output/download.h"
#include "cli/output/picture.h"

namespace phasor::cli {
namespace {

namespace fs = std::filesystem;

std::string FormatOf(const Context& context, const fs::path& path) {
  if (context.args().Has("format")) return context.args().Value("format");
  if (path.extension() == ".svg") return "svg";
  if (path.extension() == ".dot" || path.extension() == ".gv") return "dot";
  if (path == "-" && HasPictureFlags(context.args())) return "dot";
  if (path == "-") return context.wants_json() ? "json" : "pbtxt";
  if (const auto format = FormatOfEnding(path)) return std::string(*format);
  if (!path.has_extension()) return "pb";
  context.RefuseUsage(
      "the ending '" + path.extension().native() +
      "' names no format; use .pb, .pbtxt, .json, .lst, .dot or .svg, or give --format");
}

const char* ContainerOf(const Context& context, const fs::path& path) {
  std::string choice = context.args().Value("as");
  if (choice.empty() && path.stem() == "saved_model") choice = "saved-model";
  if (choice.empty() && path.extension() == ".meta") choice = "meta-graph";
  if (choice == "saved-model") return "savedModel";
  return choice == "meta-graph" ? "metaGraphDef" : "graphDef";
}

Exit Export(Context& context) {
  const std::string path = context.args().Has("output") ? context.args().Value("output") : "-";
  const std::string format = FormatOf(context, path);
  if (path == "-") CheckStandardOutput(context, format);
  if (format == "dot" || format == "svg") return SavePicture(context, format, path);
  const Arguments& args = context.args();
  if (HasPictureFlags(args)) {
    context.RefuseUsage("--around, --depth, --why and --scope need --format dot or svg");
  }
  const char* naming = args.Has("pretty")      ? "pretty"
                       : args.Has("canonical") ? "canonical"
                                               : "original";
  return SaveDownload(context, "export",
                      {{"format", format},
                       {"container", ContainerOf(context, path)},
                       {"naming", naming},
                       {"bound", args.Has("bound")}},
                      path, 0666);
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

}  // namespace

extern constexpr Command kExport{
    .name = "export",
    .operands = "G",
    .summary = "Write a graph out, binary or as text",
    .details =
        "The file appears whole or not at all. It holds a GraphDef, unless --as says otherwise or "
        "it is named saved_model.* or *.meta. A listing has one line a node, to read or compare. "
        "--canonical is TensorFlow's ToGraphDef, but loses neither nodes nor functions. "
        "dot and svg draw the phases, or else every node, with their readiness; svg needs "
        "Graphviz.",
    .examples =
        "phasor export census -o census.pb\n"
        "phasor export ./frozen.pb --format listing | less\n"
        "phasor export census -o plan.svg\n"
        "phasor export census --why @effort -o why.svg\n"
        "phasor export census --bound -o serving.pb\n"
        "phasor export ./frozen.pb --canonical --pretty -o canonical.pbtxt",
    .flags = kExportFlags,
    .paths = Paths::kAsGraph,
    .run = Export,
};

}  // namespace phasor::cli
