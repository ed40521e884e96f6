#include "cli/output/picture.h"

#include <algorithm>
#include <cmath>
#include <system_error>

#include "cli/output/download.h"
#include "cli/programs.h"

namespace phasor::cli {
namespace {

json::object ParametersOf(const Context& context) {
  const Arguments& args = context.args();
  for (const char* flag : {"as", "bound", "canonical", "pretty"}) {
    if (args.Has(flag)) context.RefuseUsage(std::format("--{} is not for pictures", flag));
  }
  const auto around = args.Values("around");
  json::object params = {{"around", json::array(around.begin(), around.end())},
                         {"why", args.Value("why")}};
  if (args.Has("scope")) params["scope"] = args.Value("scope").empty() ? "/" : args.Value("scope");
  if (const std::optional<double> depth = args.Number("depth")) {
    if (around.empty()) context.RefuseUsage("--depth needs --around NODE");
    if (*depth != std::floor(*depth)) context.RefuseUsage("--depth takes a whole number");
    params["depth"] = static_cast<std::uint32_t>(std::min<double>(*depth, UINT32_MAX));
  }
  return params;
}

std::string ToSvg(std::string_view dot) {
  ProgramResult result;
  try {
    result = RunProgram({"dot", "-Tsvg"}, dot);
  } catch (const std::system_error& error) {
    client::Fail(client::kUsage,
                 "cannot run Graphviz's `dot`, which draws SVG: {}; install the package graphviz, "
                 "or ask for --format dot",
                 error.code().message());
  }
  if (!result.succeeded) {
    client::Fail(client::kUsage, "Graphviz's `dot` failed: {}; --format dot gives its input",
                 result.complaints.substr(0, result.complaints.find('\n')));
  }
  return std::move(result.output);
}

}  // namespace

bool HasPictureFlags(const Arguments& args) {
  return args.Has("around") || args.Has("depth") || args.Has("why") || args.Has("scope");
}

Exit SavePicture(Context& context, std::string_view format, const std::string& path) {
  const auto produce = [&](const client::ByteSink& sink) {
    const json::object params = ParametersOf(context);
    std::string text;
    json::object answer = context.Graph().Download(
        "picture", params, [&text](std::string_view bytes) { text += bytes; });
    if (format == "svg") text = ToSvg(text);
    sink(text);
    answer["bytes"] = text.size();
    return answer;
  };
  return SaveBytes(context, produce, path, 0666);
}

}  // namespace phasor::cli
