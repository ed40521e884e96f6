#include "protocol/client/output/export.h"

#include <algorithm>
#include <cmath>
#include <system_error>

#include "protocol/client/model_source.h"
#include "protocol/client/output/companions.h"
#include "protocol/client/output/file.h"
#include "protocol/client/output/programs.h"
#include "protocol/client/output/saved_model_file.h"

namespace phasor::client {
namespace {

namespace fs = std::filesystem;

bool IsPicture(std::string_view format) { return format == "dot" || format == "svg"; }

std::string FormatOfFile(const fs::path& path) {
  if (path.extension() == ".svg") return "svg";
  if (path.extension() == ".dot" || path.extension() == ".gv") return "dot";
  if (const auto format = FormatOfEnding(path)) return std::string(*format);
  if (!path.has_extension()) return "pb";
  Fail(kUsage,
       "the ending '{}' names no format; use .pb, .pbtxt, .json, .lst, .dot or .svg, or give "
       "--format",
       path.extension().native());
}

json::object GraphParams(const ExportOptions& options) {
  if (options.AsksForPicture()) {
    Fail(kUsage, "--around, --depth, --why and --scope need --format dot or svg");
  }
  std::string container = options.container.empty() ? "graph" : options.container;
  if (container.ends_with("graph")) container += "-def";
  const char* naming = options.canonical ? "canonical" : "original";
  return {{"format", options.format},
          {"container", container},
          {"naming", options.pretty ? "pretty" : naming},
          {"bound", options.bound}};
}

json::object PictureParams(const ExportOptions& options) {
  const std::pair<const char*, bool> others[] = {{"as", !options.container.empty()},
                                                 {"bound", options.bound},
                                                 {"canonical", options.canonical},
                                                 {"pretty", options.pretty}};
  for (const auto& [flag, given] : others) {
    if (given) Fail(kUsage, "--{} is not for pictures", flag);
  }
  json::object params = {{"around", json::array(options.around.begin(), options.around.end())},
                         {"why", options.why.value_or("")}};
  if (options.scope) params["scope"] = options.scope->empty() ? "/" : *options.scope;
  if (const std::optional<double> depth = options.depth) {
    if (options.around.empty()) Fail(kUsage, "--depth needs --around NODE");
    if (*depth < 0 || *depth != std::floor(*depth)) Fail(kUsage, "--depth takes a whole number");
    params["depth"] = static_cast<std::uint32_t>(std::min<double>(*depth, UINT32_MAX));
  }
  return params;
}

ProgramResult RunGraphviz(std::string_view dot) {
  std::vector<std::string> words = {"dot", "-Tsvg"};
  try {
    return RunProgram(std::move(words), dot);
  } catch (const std::system_error& error) {
    Fail(kUsage,
         "cannot run Graphviz's `dot`, which draws SVG: {}; install the package graphviz, or ask "
         "for --format dot",
         error.code().message());
  }
}

std::string ToSvg(std::string_view dot) {
  ProgramResult result = RunGraphviz(dot);
  if (!result.succeeded) {
    Fail(kUsage, "Graphviz's `dot` failed: {}; --format dot gives its input",
         result.complaints.substr(0, result.complaints.find('\n')));
  }
  return std::move(result.output);
}

/// `produce` gives the file's bytes to a sink, and returns the answer.
template <typename Produce>
json::object SaveFile(const fs::path& path, mode_t mode, const Produce& produce) {
  return WithWriteErrors(path, [&] {
    OutputFile file(path, mode);
    json::object answer = produce([&file](std::string_view bytes) { file.Write(bytes); });
    file.Commit();
    answer["file"] = path.native();
    return answer;
  });
}

}  // namespace

json::object Export(Graph& graph, const ExportOptions& options, const ByteSink& sink) {
  if (!IsPicture(options.format)) return graph.Download("export", GraphParams(options), sink);
  std::string text;
  json::object answer = graph.Download("picture", PictureParams(options),
                                       [&text](std::string_view bytes) { text += bytes; });
  if (options.format == "svg") text = ToSvg(text);
  sink(text);
  answer["bytes"] = text.size();
  return answer;
}

json::object SaveExport(Graph& graph, ExportOptions options, const fs::path& path,
                        const fs::path& in, const Progress& progress) {
  if (options.format.empty()) options.format = FormatOfFile(path);
  const bool is_graph = !IsPicture(options.format);
  if (is_graph && options.container.empty()) {
    if (path.extension() == ".meta") options.container = "meta-graph";
    if (path.stem() == "saved_model") options.container = "saved-model";
  }
  json::object answer;
  if (is_graph && IsSavedModelName(path)) {
    answer = WithWriteErrors(
        path, [&] { return WriteSavedModelFile(graph, GraphParams(options), path, in, progress); });
    answer["file"] = path.native();
  } else {
    answer =
        SaveFile(path, 0666, [&](const ByteSink& sink) { return Export(graph, options, sink); });
    // Whoever writes a .meta file expects a model, which needs more than this file.
    if (is_graph && options.container.starts_with("meta-graph") && !in.empty()) {
      CopyPlan rest;
      for (const fs::path& companion :
           WithWriteErrors(path, [&] { return CompanionsOf(in, ResolvePath(in).graph); })) {
        if (companion != path) rest.Leave(companion, "the output is one file");
      }
      rest.Report(answer);
    }
  }
  answer.erase("model");
  return answer;
}

json::object SaveBackup(Graph& graph, const fs::path& path) {
  // As private as the database that it copies.
  return SaveFile(path, 0600,
                  [&](const ByteSink& sink) { return graph.Download("backup", {}, sink); });
}

}  // namespace phasor::client
