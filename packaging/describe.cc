// Writes the manual page and the shell completions from the command table, so that they cannot
// drift from `phasor --help`.
#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "cli/command.h"
#include "protocol/client/words.h"
#include "protocol/home.h"

namespace phasor::cli {
namespace {

using boost::algorithm::replace_all_copy;

std::vector<const Command*> AllCommands() {
  std::vector<const Command*> commands;
  for (const CommandGroup& group : CommandTable()) {
    commands.insert(commands.end(), group.commands.begin(), group.commands.end());
  }
  return commands;
}

std::vector<Flag> AllFlags(const Command& command) {
  std::vector<Flag> flags(command.flags.begin(), command.flags.end());
  if (command.paths != Paths::kNone) {
    flags.insert(flags.end(), FileFlags().begin(), FileFlags().end());
  }
  flags.insert(flags.end(), CommonFlags().begin(), CommonFlags().end());
  return flags;
}

/// "a|b" gives "a b", and what is no choice gives nothing.
std::string Choices(std::string_view value) {
  if (value.find('|') == std::string_view::npos) return {};
  return replace_all_copy(std::string(value), "|", " ");
}

bool TakesGraph(const Command& command) {
  return command.operands.starts_with('G') || command.paths == Paths::kAsGraph;
}

/// One line of text, which roff takes for no request.
std::string Roff(std::string_view text) {
  std::string line = replace_all_copy(std::string(text), "\\", "\\e");
  boost::algorithm::replace_all(line, "-", "\\-");
  boost::algorithm::replace_all(line, "'", "\\(aq");
  boost::algorithm::replace_all(line, "`", "\\(ga");
  return "\\&" + line;
}

std::string RoffFlags(std::span<const Flag> flags) {
  std::string text;
  for (const Flag& flag : flags) {
    const std::string letter = flag.letter != 0 ? fmt::format("-{}, ", flag.letter) : "";
    text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
                        Roff(fmt::format("{}--{}", letter, flag.name)), Roff(flag.value),
                        Roff(flag.help));
  }
  return text;
}

std::string RoffCommands() {
  std::string text;
  for (const Command* command : AllCommands()) {
    text += fmt::format(".SS phasor {} {}\n{}.\n{}\n{}.PP\n.EX\n", command->name,
                        Roff(command->operands), Roff(command->summary), Roff(command->details),
                        RoffFlags(command->flags));
    for (const std::string_view example : client::Split(command->examples, '\n')) {
      text += Roff(example) + "\n";
    }
    text += ".EE\n";
  }
  return text;
}

/// A line of a `case` statement for each command, which bash and zsh both read.
std::string ShellCases() {
  std::string text;
  for (const Command* command : AllCommands()) {
    std::string flags;
    std::string choices;
    for (const Flag& flag : AllFlags(*command)) {
      flags += fmt::format(" --{}", flag.name);
      if (flag.value.empty()) continue;
      choices += fmt::format(" --{}) valued=1 choices='{}' ;;", flag.name, Choices(flag.value));
    }
    text += fmt::format(
        "    {}) flags='{}' operands='{}' graph={:d}\n      case $previous in{} esac ;;\n",
        command->name, flags, Choices(command->operands), TakesGraph(*command), choices);
  }
  return text;
}

std::string CommandNames() {
  std::string names;
  for (const Command* command : AllCommands()) names += fmt::format(" {}", command->name);
  return names;
}

std::string FishWord(std::string_view text) {
  const std::string escaped = replace_all_copy(std::string(text), "\\", "\\\\");
  return "'" + replace_all_copy(escaped, "'", "\\'") + "'";
}

std::string FishRules() {
  std::string text;
  for (const Command* command : AllCommands()) {
    text += fmt::format("complete -c phasor -n __fish_use_subcommand -f -a {} -d {}\n",
                        command->name, FishWord(command->summary));
    const std::string rule =
        fmt::format("complete -c phasor -n '__fish_seen_subcommand_from {}'", command->name);
    if (TakesGraph(*command)) text += rule + " -a '(__phasor_graphs)'\n";
    if (const std::string words = Choices(command->operands); !words.empty()) {
      text += fmt::format("{} -f -a {}\n", rule, FishWord(words));
    }
    for (const Flag& flag : AllFlags(*command)) {
      std::string value = flag.value.empty() ? "" : " -r";
      if (!Choices(flag.value).empty()) value = " -x -a " + FishWord(Choices(flag.value));
      text += fmt::format("{} -l {}{} -d {}\n", rule, flag.name, value, FishWord(flag.help));
    }
  }
  return text;
}

/// Writes `out` from the template `in`. Returns whether that worked.
bool Expand(const char* in, const char* out) {
  std::string text;
  if (!std::getline(std::ifstream(in), text, '\0')) return false;
  const std::pair<const char*, std::string> parts[] = {
      {"@VERSION@", std::string(Version())},
      {"@ROFF_COMMANDS@", RoffCommands()},
      {"@ROFF_COMMON_FLAGS@", RoffFlags(CommonFlags())},
      {"@ROFF_FILE_FLAGS@", RoffFlags(FileFlags())},
      {"@COMMAND_NAMES@", CommandNames()},
      {"@SHELL_CASES@", ShellCases()},
      {"@FISH_RULES@", FishRules()},
  };
  for (const auto& [mark, part] : parts) {
    // A part that has a line to itself brings its own line end.
    if (part.ends_with('\n')) boost::algorithm::replace_all(text, std::string(mark) + "\n", part);
    boost::algorithm::replace_all(text, mark, part);
  }
  return static_cast<bool>(std::ofstream(out) << text << std::flush);
}

}  // namespace
}  // namespace phasor::cli

int main(int count, char** words) {
  if (count == 3 && phasor::cli::Expand(words[1], words[2])) return 0;
  std::cerr << "usage: phasor_describe TEMPLATE OUTPUT, with a readable and a writable file\n";
  return 1;
}
