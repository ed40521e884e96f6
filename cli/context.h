// All that a command's function works with: its arguments, the daemon, and the output.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/answer.h"
#include "cli/arguments.h"
#include "cli/batches.h"
#include "cli/terminal/console.h"
#include "cli/terminal/progress_bar.h"
#include "protocol/client/client.h"

namespace phasor::cli {

class Context {
 public:
  /// `wants_json` is known even when the arguments could not be parsed.
  explicit Context(bool wants_json) : wants_json_(wants_json) {}

  /// Parses the words after the program's name, runs their command, and reports any failure.
  Exit Run(std::vector<std::string> words);

  const Arguments& args() const { return args_; }
  bool wants_json() const { return wants_json_; }
  /// Erases any progress bar first.
  Console& out();

  client::Client& Client();
  /// Returns a callback that draws the progress bar, or an empty one if no bar is shown.
  client::Progress ShowProgress();
  /// The graph that an operand names. A path is refused unless the command takes one as a graph.
  client::Graph Graph(std::size_t operand = 0);
  client::LoadOptions LoadOptions() const;
  /// Warns a person who names a bundle's graph file, and so leaves its signature out.
  void NoteUnreadSignature(const std::filesystem::path& path);
  /// The operands after the graph, with the lines of standard input in place of "-".
  std::vector<std::string> Targets() const;
  /// As Targets(), for a flag's values. Refuses a flag that was given, but names nothing.
  std::vector<std::string> FlagTargets(std::string_view flag) const;
  [[noreturn]] void RefuseUsage(std::string_view problem) const;

  /// What the spinner says during a long wait. Empty for no spinner and no bar.
  void SetActivity(std::string activity) { activity_ = std::move(activity); }

  using PrintText = std::function<void(Console&)>;
  /// Prints the answer as JSON if that was asked for, and otherwise calls `print_text`.
  Exit Show(const client::AnyAnswer& answer, const PrintText& print_text);
  Exit Show(const json::object& answer, const PrintText& print_text);
  template <typename Results>
  Exit Show(const Batches<Results>& answer, const PrintText& print_text) {
    return Show(wants_json_ ? MergedJson(answer) : json::object(), print_text);
  }

  /// Shows an answer that has one entry per target, as a table whose values are `cell(entry)`.
  /// Targets with an error go to standard error, and make the result kRefused.
  template <typename Answer, typename Entries, typename Cell>
  Exit ShowEach(const Answer& answer, const Entries& entries, const Cell& cell) {
    Show(answer, [&](Console& out) {
      std::vector<Row> rows;
      for (const auto entry : entries) {
        if (!entry.hasRefusal()) rows.push_back({ViewOf(entry.getTarget()), cell(entry)});
      }
      out.Table({}, rows);
    });
    return ComplainOfErrors(entries);
  }

  template <typename Entries>
  Exit ComplainOfErrors(const Entries& entries) {
    Exit status = Exit::kDone;
    for (const auto entry : entries) {
      if (!entry.hasRefusal()) continue;
      ComplainOf(ViewOf(entry.getTarget()), ViewOf(entry.getRefusal().getMessage()));
      status = Exit::kRefused;
    }
    return status;
  }

  /// Calls Complain(), adding the target's name unless the message already has it.
  void ComplainOf(std::string_view target, std::string_view message);
  void PrintJson(const json::object& object);
  /// Prints a failure: with --json as an error object plus `details`, otherwise on standard error.
  Exit Report(const client::Failure& failure, json::object details = {});
  /// Prints a line on standard error, unless the output is JSON.
  void Complain(const Text& message);

 private:
  Exit Dispatch();

  Arguments args_;
  bool wants_json_;
  Console out_{stdout};
  ProgressBar progress_;
  std::string activity_ = "Working";
  std::optional<client::Client> client_;
};

/// Returns `targets` without repeats, keeping the first of each.
std::vector<std::string> Distinct(const std::vector<std::string>& targets);

}  // namespace phasor::cli
