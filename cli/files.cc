#include "cli/files.h"

namespace phasor::cli {

bool IsStandardOutput(std::string_view path) { return path == "-" || path == "/dev/stdout"; }

Exit PrintFile(Context& context, std::string_view format,
               const std::function<void(const client::ByteSink&)>& produce) {
  if (format == "pb" && context.out().is_terminal()) {
    context.RefuseUsage("this is binary, so name a file for it or pipe it on");
  }
  if (format != "json" && context.wants_json()) {
    context.RefuseUsage("with --json, standard output takes only JSON, so name a file");
  }
  context.SetActivity("");
  char last = '\n';
  produce([&](std::string_view bytes) {
    context.out().WriteRaw(bytes);
    context.out().Flush();
    if (!bytes.empty()) last = bytes.back();
  });
  if (format == "json" && last != '\n') context.out().WriteRaw("\n");
  return Exit::kDone;
}

void PrintWritten(const json::object& answer, const Text& suffix, Console& out) {
  out.Line("Wrote " + Bold(answer.at("file").as_string()) + ", " +
           ByteSize(answer.at("bytes").to_number<std::uint64_t>()) + suffix);
  if (const json::value* copied = answer.if_contains("copied")) {
    for (const auto& [from, to] : copied->as_object())
      out.Line(Text("Copied ") + from + " to " + to.as_string());
  }
  const json::value* reasons = answer.if_contains("why_left_behind");
  if (reasons == nullptr || reasons->as_object().empty()) return;
  std::vector<Row> rows;
  for (const auto& [path, reason] : reasons->as_object()) {
    rows.push_back({path, Dim(reason.as_string())});
  }
  out.Line();
  out.Line(Yellow("Not copied"));
  out.Table({}, rows, "  ");
}

Exit ShowWritten(Context& context, const json::object& answer) {
  const Text revision = AtRevision(answer.at("revision").to_number<std::uint64_t>());
  return context.Show(answer, [&](Console& out) { PrintWritten(answer, revision, out); });
}

}  // namespace phasor::cli
