#include "cli/help.h"

#include <format>
#include <ranges>

#include "protocol/client/output/simplify.h"
#include "text/words.h"

namespace phasor::cli {
namespace {

constexpr std::string_view kFirstSteps =
    "phasor plan ./model\n"
    "phasor load census examples/census\n"
    "phasor ready census";

void PrintHeading(std::string_view title, Console& out) {
  out.Line();
  out.Line(Bold(title));
}

void PrintFlags(std::string_view title, std::span<const Flag> flags, Console& out) {
  if (flags.empty()) return;
  std::vector<Row> rows;
  for (const Flag& flag : flags) {
    const std::string letter = flag.letter != 0 ? std::format("-{}, ", flag.letter) : "";
    const Text value = flag.value.empty() ? Text() : Text(" ") + flag.value;
    rows.push_back({Cyan(std::format("{}--{}", letter, flag.name)) + value, flag.help});
  }
  PrintHeading(title, out);
  out.Table({}, rows, "  ");
}

void PrintPasses(Console& out) {
  std::vector<Row> rows;
  for (const client::PassInfo& pass : client::Passes()) {
    rows.push_back({Cyan(pass.name), pass.summary});
  }
  PrintHeading("Passes", out);
  out.Table({}, rows, "  ");
}

void PrintExamples(std::string_view examples, Console& out) {
  PrintHeading("Examples", out);
  out.List(Split(examples, '\n'), "  ");
}

}  // namespace

void PrintOverview(Console& out) {
  out.ShowEverything();
  out.Paragraph(
      "Phasor keeps TensorFlow graphs live, and tells you what can run now, why not, and what a "
      "change makes stale.");
  out.Line();
  out.Line(Bold("Usage: ") + "phasor COMMAND [ARGUMENTS] [FLAGS]");
  for (const CommandGroup& group : CommandTable()) {
    std::vector<Row> rows;
    for (const Command& command : std::views::join(group.tables)) {
      rows.push_back({Cyan(std::format("{:<11}", command.name)), command.summary});
    }
    PrintHeading(group.title, out);
    out.Table({}, rows, "  ");
  }
  PrintFlags("Flags of every command", CommonFlags(), out);
  PrintExamples(kFirstSteps, out);
  out.Line();
  out.Paragraph(
      "G is a graph's name; commands that only read also take a path, such as ./model. A target T "
      "is a tensor n:k, a node, or @name for an output or input; - reads them from standard "
      "input. `phasor COMMAND --help` says more.");
}

void PrintHelp(const Command& command, Console& out) {
  out.ShowEverything();
  out.Line(Bold("Usage: ") + std::format("phasor {} {}{}[FLAGS]", command.name, command.operands,
                                         command.operands.empty() ? "" : " "));
  out.Line();
  out.Paragraph(std::format("{}. {}", command.summary, command.details));
  if (command.operands.contains("PASS")) PrintPasses(out);
  PrintFlags("Flags", command.flags, out);
  if (command.paths != Paths::kNone) PrintFlags("Flags for reading a file", FileFlags(), out);
  PrintFlags("Flags of every command", CommonFlags(), out);
  PrintExamples(command.examples, out);
}

}  // namespace phasor::cli
