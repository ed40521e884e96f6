// edit and landed: a stream of edits, and where one that was cut off got to.
#include <array>
#include <charconv>
#include <filesystem>

#include "cli/context.h"

namespace phasor::cli {
namespace {

void AppendNumber(std::uint64_t number, std::string& text) {
  std::array<char, 20> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

bool IsRegularFile(const std::string& path) {
  std::error_code unreadable;
  return std::filesystem::is_regular_file(path == "-" ? "/dev/stdin" : path, unreadable);
}

/// Prints each answer; or, when a file would flood a terminal, only refusals and a summary.
class AnswerPrinter {
 public:
  AnswerPrinter(Context& context, bool summarize) : context_(context), summarize_(summarize) {}

  void Print(std::span<const client::LineAnswer> answers) {
    for (const client::LineAnswer& answer : answers) {
      answer.error.empty() ? Applied(answer) : Refused(answer);
    }
    Flush();
  }

  Exit Finish() {
    if (summarize_ && (applied_ > 0 || status_ == Exit::kDone)) {
      context_.out().Line("Applied " + Bold(Count(applied_, "line")) +
                          (applied_ > 0 ? AtRevision(revision_) : Text()));
    }
    return status_;
  }

 private:
  /// Written without a JSON value, since there may be a million a second.
  void Applied(const client::LineAnswer& answer) {
    ++applied_;
    revision_ = answer.revision;
    if (summarize_) return;
    const bool as_json = context_.wants_json();
    pending_ += as_json ? R"({"line": )" : "line ";
    AppendNumber(answer.line, pending_);
    pending_ += as_json ? R"(, "revision": )" : ": revision ";
    AppendNumber(answer.revision, pending_);
    pending_ += as_json ? "}\n" : "\n";
  }

  void Refused(const client::LineAnswer& answer) {
    Flush();
    const std::string message = context_.wants_json()
                                    ? answer.message
                                    : std::format("line {}: {}", answer.line, answer.message);
    const Exit status = context_.Report({answer.error, message}, {{"line", answer.line}});
    status_ = std::max(status_, status);
  }

  void Flush() {
    if (summarize_) return;
    context_.out().WriteRaw(pending_);
    context_.out().Flush();
    pending_.clear();
  }

  Context& context_;
  bool summarize_;
  std::string pending_;
  std::uint64_t applied_ = 0;
  std::uint64_t revision_ = 0;
  Exit status_ = Exit::kDone;
};

Exit ReportCutOff(Context& context, const client::CutOff& cut) {
  const std::string& graph = context.args().operands[0];
  const std::string message = std::format(
      "{}. Lines up to {} are answered, and later ones may have landed: `phasor landed {} {}` "
      "names the last that did, and `phasor edit {} --after LINE` goes on from there",
      cut.what(), cut.answered, graph, cut.stream, graph);
  return context.Report({cut.kind(), message},
                        {{"stream", cut.stream}, {"answered", cut.answered}});
}

Exit Edit(Context& context) {
  const Arguments& args = context.args();
  const std::string path = args.operands.size() > 1 ? args.operands[1] : "-";
  const client::EditOptions options{
      .keep_going = args.Has("keep-going"),
      .after_line = static_cast<std::uint64_t>(std::min(args.Number("after").value_or(0), 1e18))};
  const bool summarize = context.out().is_terminal() && !context.wants_json() &&
                         !args.Has("full") && IsRegularFile(path);
  context.SetActivity(summarize ? "Editing" : "");

  AnswerPrinter printer(context, summarize);
  try {
    context.Graph().Edit(path, options, [&printer](auto answers) { printer.Print(answers); });
  } catch (const client::CutOff& cut) {
    return ReportCutOff(context, cut);
  }
  return printer.Finish();
}

Exit Landed(Context& context) {
  const auto answer = typed::Ask(context.Graph(), &GraphCall::landedRequest, [&](auto params) {
    params.setStreamId(context.args().operands[1]);
  });
  return context.Show(answer, [&](Console& out) {
    const std::uint64_t line = answer.getLine();
    out.Line((line == 0 ? "No line of that stream changed the graph"
                        : "The last line that landed is " + Bold(std::to_string(line))) +
             AtRevision(answer.getRevision()));
  });
}

constexpr Flag kEditFlags[] = {
    {"keep-going", "", "Apply later lines after a refusal"},
    {"after", "LINE", "Skip the lines up to this one"},
};

constexpr Command kEditRows[] = {
    {
        .name = "edit",
        .operands = "G [FILE]",
        .summary = "Apply a stream of edits",
        .details = "Reads JSON Lines, from standard input by default. A line is one edit or a list "
                   "of them, "
                   "applied whole or not at all, and answered once it is durable. The edits are "
                   "put, remove, "
                   "connect, disconnect, declare, retract, put_function, remove_function, replace, "
                   "reset and "
                   "expect_revision.",
        .examples =
            R"(echo '{"put": {"name": "b", "op": "Relu", "input": ["a"]}}' | phasor edit mine)"
            "\nphasor edit mine edits.jsonl --keep-going",
        .flags = kEditFlags,
        .run = Edit,
    },
    {
        .name = "landed",
        .operands = "G STREAM",
        .summary = "Show how far an edit stream got before it was cut off",
        .details = "STREAM is in the error that ended `phasor edit`. The answer is the last line "
                   "that changed "
                   "the graph, and no later line left a trace. Only recent streams are remembered.",
        .examples = "phasor landed mine 5f0c9a7e31d84b62a0c4e8f19b7d2c53@41",
        .run = Landed,
    },
};

}  // namespace

extern constexpr Commands kEditCommands = kEditRows;

}  // namespace phasor::cli
