// export, backup and restore: a graph to and from a file.
#include "cli/context.h"
#include "cli/output_file.h"

namespace phasor::cli {
namespace {

namespace fs = std::filesystem;

/// Downloads what `method` gives into the file at `path`, or to standard output for "-".
Exit Save(Context& context, const char* method, json::object params, const std::string& path,
          mode_t mode) {
  client::Graph graph = context.Graph();
  if (path == "-") {
    context.SetActivity("");
    char last = '\n';
    const bool is_json = params.contains("format") && params["format"] == "json";
    graph.Download(method, std::move(params), [&](std::string_view bytes) {
      context.out().WriteRaw(bytes);
      context.out().Flush();
      if (!bytes.empty()) last = bytes.back();
    });
    if (is_json && last != '\n') context.out().Line();
    return Exit::kDone;
  }
  OutputFile file(path, mode);
  json::object answer = graph.Download(method, std::move(params),
                                       [&file](std::string_view bytes) { file.Write(bytes); });
  file.Commit();
  answer["file"] = path;
  return context.Show(answer, [&](Console& out) {
    out.Line("Wrote " + Bold(path) + ", " + ByteSize(Number(answer, "bytes")) + AtRevision(answer));
  });
}

/// Refuses what standard output cannot take.
void CheckStandardOutput(Context& context, std::string_view format) {
  if (format == "pb" && context.out().is_terminal()) {
    context.RefuseUsage("this is binary, so name a file for it or pipe it on");
  }
  if (format != "json" && context.wants_json()) {
    context.RefuseUsage("with --json, standard output takes only JSON, so name a file");
  }
}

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
  return Save(context, "export", {{"format", format}, {"container", ContainerOf(context, path)}},
              path, 0666);
}

Exit Backup(Context& context) {
  const auto& operands = context.args().operands;
  if ((operands.size() > 1) == context.args().Has("output")) context.RefuseUsage("name one FILE");
  const std::string path = operands.size() > 1 ? operands[1] : context.args().Value("output");
  if (path == "-") CheckStandardOutput(context, "pb");
  // As private as the database that it copies.
  return Save(context, "backup", {}, path, 0600);
}

Exit Restore(Context& context) {
  const auto& operands = context.args().operands;
  const json::object answer = context.Graph().Restore(operands[1]);
  return context.Show(answer, [&](Console& out) {
    out.Line(Bold(operands[0]) + ": restored " + Count(Number(answer, "nodes"), "node") +
             AtRevision(answer));
  });
}

constexpr Flag kExportFlags[] = {
    {.name = "output", .value = "FILE", .help = "Write this file", .letter = 'o'},
    {"format", "pb|pbtxt|json", "Default: FILE's ending, else pbtxt"},
    {"as", "graph|meta-graph|saved-model", "The message around the graph"},
};

constexpr Flag kBackupFlags[] = {
    {.name = "output", .value = "FILE", .help = "Another way to name the file", .letter = 'o'},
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

extern constexpr Command kBackup{
    .name = "backup",
    .operands = "G [FILE]",
    .summary = "Copy a graph, with what has been replaced, to a file",
    .details = "The copy shows one revision, even while others write. FILE may be -.",
    .examples = "phasor backup census census.backup",
    .flags = kBackupFlags,
    .run = Backup,
};

extern constexpr Command kRestore{
    .name = "restore",
    .operands = "G FILE",
    .summary = "Make a graph from a backup",
    .details = "G must not exist yet. FILE may be -.",
    .examples = "phasor restore census-copy census.backup",
    .run = Restore,
};

}  // namespace phasor::cli
