// export: a graph as a file.
#include "cli/context.h"
#include "cli/download.h"

namespace phasor::cli {
namespace {

namespace fs = std::filesystem;

std::string FormatOf(const Context& context, const fs::path& path) {
  if (context.args().Has("format")) return context.args().Value("format");
  if (path == "-") return context.wants_json() ? "json" : "pbtxt";
  const fs::path ending = path.extension();
  if (ending == ".json") return "json";
  if (ending == ".pbtxt" || ending == ".txt" || ending == ".txtpb" || ending == ".textproto") {
    return "pbtxt";
  }
  if (ending == ".pb" || ending == ".meta" || ending == ".binpb" || ending.empty()) return "pb";
  context.RefuseUsage("the ending '" + ending.native() + "' names no format, so give --format");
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
  return SaveDownload(context, "export",
                      {{"format", format}, {"container", ContainerOf(context, path)}}, path, 0666);
}

constexpr Flag kExportFlags[] = {
    {.name = "output", .value = "FILE", .help = "Write this file", .letter = 'o'},
    {"format", "pb|pbtxt|json", "Default: FILE's ending, else pbtxt"},
    {"as", "graph|meta-graph|saved-model", "The message around the graph"},
};

}  // namespace

extern constexpr Command kExport{
    .name = "export",
    .operands = "G",
    .summary = "Write a graph out, binary or as text",
    .details =
        "The file appears whole or not at all. It holds a GraphDef, unless --as says otherwise or "
        "it is named saved_model.* or *.meta.",
    .examples =
        "phasor export census -o census.pb\nphasor export ./frozen.pb --format pbtxt | less",
    .flags = kExportFlags,
    .paths = Paths::kAsGraph,
    .run = Export,
};

}  // namespace phasor::cli
