#include "cli/streamed_answer.h"

#include <algorithm>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <format>
#include <string>
#include <utility>
#include <vector>

#include "text/json.h"

namespace phasor::cli {
namespace {

/// An answer up to this long is printed whole or not at all.
constexpr std::size_t kMostHeldBytes = 4 << 20;

json::object ErrorObject(const client::Failure& failure) {
  return {{"error", failure.kind()}, {"message", failure.what()}};
}

void WriteAndClear(std::string& json, Console& out) {
  json = PrintableJson(std::move(json));
  out.WriteRaw(json);
  json.clear();
  // Flushes, so that `phasor ... | head` ends at once.
  out.Flush();
}

Exit PrintStreamedJson(Context& context, const StreamedQuestion& question,
                       client::AnswerReader& answers) {
  constexpr std::size_t kWriteBytes = 64 << 10;
  Console& out = context.out();
  Exit status = Exit::kDone;
  // Whole entries that are yet to be written, and the one that is being read.
  std::string text = std::format(R"({{"revision": {}, )", answers.revision());
  for (const auto& member : question.beside) {
    text += std::format(R"("{}": )", std::string_view(member.key()));
    AppendJson(member.value(), text);
    text += ", ";
  }
  text += std::format(R"("{}": {{)", question.key);
  std::size_t whole_bytes = text.size();
  bool entry_partly_written = false;
  try {
    for (const char* separator = ""; const std::string& target : question.targets) {
      AppendJsonString(target, text += std::exchange(separator, ", "));
      text += ": ";
      if (const auto failure = answers.NextTarget()) {
        AppendJson(ErrorObject(*failure), text);
        status = Exit::kRefused;
      }
      for (std::string_view piece; !(piece = answers.Read()).empty();) {
        text += piece;
        if (text.size() < kMostHeldBytes) continue;
        entry_partly_written = true;
        WriteAndClear(text, out);
      }
      if (text.size() >= kWriteBytes) WriteAndClear(text, out);
      whole_bytes = text.size();
      entry_partly_written = false;
    }
  } catch (const client::Failure& failure) {
    if (std::ferror(stdout) != 0) throw;
    if (entry_partly_written) {
      // The object cannot be closed, so the error gets a line of its own.
      out.WriteRaw("\n");
      throw;
    }
    text.resize(whole_bytes);
    WriteAndClear(text, out);
    return EndJsonWithError(context, '}', failure);
  }
  WriteAndClear(text += "}", out);
  out.WriteRaw("}\n");
  return status;
}

json::value ParseWhole(client::AnswerReader& answer, json::storage_ptr memory) {
  std::string text;
  for (std::string_view piece; !(piece = answer.Read()).empty();) text += piece;
  json::parse_options leniently;
  // A name need not be UTF-8.
  leniently.allow_invalid_utf8 = true;
  return json::parse(text, std::move(memory), leniently);
}

Text ReadNameList(client::AnswerReader& answer, const Columns& columns, const Console& out) {
  json::monotonic_resource memory;
  const json::value list = ParseWhole(answer, &memory);
  std::vector<std::string_view> names;
  for (const json::value& name : list.as_array()) names.push_back(name.as_string());
  if (names.empty()) return Dim("none");
  return columns.empty() ? Cyan(out.Join(names)) : out.Join(columns.Group(names));
}

}  // namespace

Exit ShowStreamed(Context& context, client::Graph& graph, StreamedQuestion question,
                  const PrintAnswer& print_text) {
  question.targets = Distinct(question.targets);
  const auto answers = typed::AskInPieces(graph, [&question](auto params) {
    typed::SetTexts(params.initTargets(question.targets.size()), question.targets);
    question.choose(params.initQuestion());
  });
  // A spinner would be drawn into the output.
  if (context.out().is_terminal() && (context.wants_json() || !context.out().shortens())) {
    context.SetActivity("");
  }
  if (context.wants_json()) return PrintStreamedJson(context, question, *answers);
  std::vector<std::pair<std::string_view, std::string>> errors;
  for (const std::string& target : question.targets) {
    if (const auto failure = answers->NextTarget()) {
      errors.emplace_back(target, failure->what());
    } else {
      print_text(target, *answers);
    }
  }
  for (const auto& [target, message] : errors) context.ComplainOf(target, message);
  return errors.empty() ? Exit::kDone : Exit::kRefused;
}

Exit ShowNameLists(Context& context, client::Graph& graph, StreamedQuestion question,
                   const Columns& columns) {
  const std::size_t count = question.targets.size();
  const std::size_t shown = context.out().Shown(count, Console::kMaxRows);
  std::size_t width = 0;
  for (std::size_t i = 0; i < shown; ++i) {
    const std::size_t own = Text(question.targets[i]).width();
    if (own <= Console::kMaxAlignedWidth) width = std::max(width, own);
  }
  std::size_t rows = 0;
  const auto print_row = [&](const Text& target, client::AnswerReader& answer) {
    if (++rows > shown) return;
    const Text names = ReadNameList(answer, columns, context.out());
    const std::string gap(std::max(width, target.width()) - target.width() + 2, ' ');
    context.out().Line(target + gap + names);
    context.out().Flush();
  };
  const Exit status = ShowStreamed(context, graph, std::move(question), print_row);
  context.out().NoteOmitted(rows - std::min(rows, shown), "");
  return status;
}

Exit EndJsonWithError(Context& context, char bracket, const client::Failure& failure) {
  const std::string members = JsonText(ErrorObject(failure)).substr(1);
  context.out().WriteRaw(std::format("{}, {}\n", bracket, PrintableJson(members)));
  return Exit::kUnavailable;
}

}  // namespace phasor::cli
