// All that a command's function works with: its arguments, the daemon, and the output.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "cli/answer.h"
#include "cli/arguments.h"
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
  /// Draws the progress bar. Empty if there is none.
  client::Progress ShowProgress();
  /// The graph that an operand names. A path is refused unless the command takes one as a graph.
  client::Graph Graph(std::size_t operand = 0);
  client::LoadOptions LoadOptions() const;
  /// Warns a person who names a bundle's graph file, and so leaves its signature out.
  void NoteUnreadSignature(const std::filesystem::path& path);
  /// The operands after the graph, with the lines of standard input in place of "-".
  json::array Targets() const;
  /// The same for a flag's values. Refuses a flag that was given, but names nothing.
  json::array FlagTargets(std::string_view flag) const;
  [[noreturn]] void RefuseUsage(std::string_view problem) const;

  /// What the spinner says during a long wait. Empty for no spinner and no bar.
  void SetActivity(std::string activity) { activity_ = std::move(activity); }

  /// Prints the answer as JSON if that was asked for, and otherwise calls `print_text`.
  Exit Show(const json::object& answer, const std::function<void(Console&)>& print_text);
  /// For an answer whose member `key` has a value for each target: a row each, with `cell` for the
  /// value. Targets with an error go to standard error, and make the result kRefused.
  Exit ShowEach(const json::object& answer, std::string_view key,
                const std::function<Text(const json::value&)>& cell);
  Exit ComplainOfErrors(const json::object& entries);
  void PrintJson(const json::object& object);
  /// An error object with --json, with `details` added; otherwise a line on standard error.
  Exit Report(const client::Failure& failure, json::object details = {});
  /// A line on standard error, in text output only.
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

}  // namespace phasor::cli
