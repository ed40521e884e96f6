#include "cli/output/download.h"

#include "cli/output/file.h"

namespace phasor::cli {

namespace {

bool IsStandardOutput(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

}  // namespace

Exit SaveBytes(Context& context, const Producer& produce, const std::string& path, mode_t mode) {
  if (IsStandardOutput(path)) {
    context.SetActivity("");
    produce([&](std::string_view bytes) {
      context.out().WriteRaw(bytes);
      context.out().Flush();
    });
    return Exit::kDone;
  }
  OutputFile file(path, mode);
  json::object answer = produce([&file](std::string_view bytes) { file.Write(bytes); });
  file.Commit();
  answer["file"] = path;
  return context.Show(answer, [&](Console& out) {
    out.Line("Wrote " + Bold(path) + ", " + ByteSize(Number(answer, "bytes")) + AtRevision(answer));
  });
}

Exit SaveDownload(Context& context, const char* method, json::object params,
                  const std::string& path, mode_t mode) {
  const bool is_json = params.contains("format") && params["format"] == "json";
  const auto produce = [&](const client::ByteSink& sink) {
    char last = '\n';
    json::object answer = context.Graph().Download(method, params, [&](std::string_view bytes) {
      sink(bytes);
      if (!bytes.empty()) last = bytes.back();
    });
    if (is_json && last != '\n' && IsStandardOutput(path)) sink("\n");
    return answer;
  };
  return SaveBytes(context, produce, path, mode);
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
