// Writes the manual page from the command table, so that it cannot drift from `phasor --help`.

#include <boost/algorithm/string/replace.hpp>
#include <format>
#include <fstream>
#include <iostream>
#include <string>

#include "cli/command.h"
#include "protocol/home.h"
#include "text/words.h"

namespace phasor::cli {
namespace {

using boost::algorithm::replace_all_copy;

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
    const std::string letter = flag.letter != 0 ? std::format("-{}, ", flag.letter) : "";
    text += std::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
                        Roff(std::format("{}--{}", letter, flag.name)), Roff(flag.value),
                        Roff(flag.help));
  }
  return text;
}

std::string RoffCommands() {
  std::string text;
  for (const Command* command : AllCommands()) {
    text += std::format(".SS phasor {} {}\n{}.\n{}\n{}.PP\n.EX\n", command->name,
                        Roff(command->operands), Roff(command->summary), Roff(command->details),
                        RoffFlags(command->flags));
    for (const std::string_view example : Split(command->examples, '\n')) {
      text += Roff(example) + "\n";
    }
    text += ".EE\n";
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
  std::cerr << "usage: phasor_manual_page TEMPLATE OUTPUT, with a readable and a writable file\n";
  return 1;
}
