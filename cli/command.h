// How a command describes itself. Parsing, usage errors and --help all come from this description.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace phasor::cli {

class Context;

enum class Exit : std::uint8_t {
  /// Done, or yes.
  kDone = 0,
  kNo = 1,
  /// Refused, or some target has an error.
  kRefused = 2,
  /// The daemon could not be reached or could not write.
  kUnavailable = 3,
};

struct Flag {
  /// Without the dashes.
  std::string_view name;
  /// What --help calls its value: "FILE". Empty for a switch; "A B" takes two values; "pb|json"
  /// accepts only those words.
  std::string_view value;
  std::string_view help;
  bool repeats = false;
  /// A one-letter name, or 0.
  char letter = 0;
};

/// Whether a command reads a graph's file, and so takes FileFlags().
enum class Paths : std::uint8_t {
  kNone,
  /// G may be a path, since the command only reads.
  kAsGraph,
  /// G must be a name, and another operand is a path.
  kAsOperand,
};

struct Command {
  std::string_view name;
  /// The positional arguments, which are checked against this: "G [T...]", "start|stop".
  std::string_view operands;
  std::string_view summary;
  std::string_view details;
  /// One example per line.
  std::string_view examples;
  std::span<const Flag> flags;
  Paths paths = Paths::kNone;
  /// Throws client::Failure to refuse.
  Exit (*run)(Context& context);
};

using Commands = std::span<const Command>;

struct CommandGroup {
  std::string_view title;
  std::vector<Commands> tables;
};

/// Every command, as `phasor --help` lists them.
std::vector<CommandGroup> CommandTable();
std::vector<const Command*> AllCommands();
/// Returns null if no command has that name.
const Command* FindCommand(std::string_view name);

/// The flags that every command takes.
std::span<const Flag> CommonFlags();
/// The flags that say how to read a graph's file.
std::span<const Flag> FileFlags();
/// Every flag that `command` takes. For null, the flags of `phasor` without a command.
std::vector<Flag> FlagsOf(const Command* command);

inline bool LooksLikeFlag(std::string_view word) { return word.size() > 1 && word.front() == '-'; }

}  // namespace phasor::cli
