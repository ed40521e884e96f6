#include "cli/download.h"

#include "cli/output_file.h"

namespace phasor::cli {

Exit SaveDownload(Context& context, const char* method, json::object params,
                  const std::string& path, mode_t mode) {
  client::Graph graph = context.Graph();
  if (path == "-" || path == "/dev/stdout") {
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

std::optional<std::string_view> FormatOfEnding(const std::filesystem::path& path) {
  constexpr std::pair<std::string_view, std::string_view> kEndings[] = {
      {".pb", "pb"},       {".binpb", "pb"},    {".meta", "pb"},
      {".pbtxt", "pbtxt"}, {".txtpb", "pbtxt"}, {".textproto", "pbtxt"},
      {".txt", "pbtxt"},   {".json", "json"},   {".lst", "listing"},
  };
  for (const auto& [ending, format] : kEndings) {
    if (path.extension() == ending) return format;
  }
  return std::nullopt;
}

void CheckStandardOutput(Context& context, std::string_view format) {
  if (format == "pb" && context.out().is_terminal()) {
    context.RefuseUsage("this is binary, so name a file for it or pipe it on");
  }
  if (format != "json" && context.wants_json()) {
    context.RefuseUsage("with --json, standard output takes only JSON, so name a file");
  }
}

}  // namespace phasor::cli
