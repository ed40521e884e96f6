#include <ranges>

#include "cli/command.h"

namespace phasor::cli {

// Each file of cli/commands/ ends with one table of its commands.
extern const Commands kGraphCommands, kContentCommands, kExportCommands, kViewCommands,
    kPhaseCommands, kWhyCommands, kReplacementCommands, kWatchCommands, kLineageCommands,
    kDiffCommands, kEditCommands, kOrderCommands, kDeadnessCommands, kRewriteCommands,
    kServiceCommands, kBackupCommands, kWeightCommands;

namespace {

constexpr Flag kCommonFlags[] = {
    {"json", "", "Answer in JSON"},
    {"full", "", "Do not shorten long lists and values on a terminal"},
    {"no-start", "", "Fail if no daemon is running, instead of starting one"},
    {.name = "help", .help = "Show help", .letter = 'h'},
    {"version", "", "Show the version"},
};

constexpr Flag kFileFlags[] = {
    {"signature", "FILE", "Take inputs, outputs and analyzers from this JSON file"},
    {"tags", "TAG,...", "Choose a SavedModel's meta graph (default: serve)", true},
    {"signature-key", "KEY", "Choose its signature (default: serving_default)"},
    {"skip-invalid-edges", "", "Drop inputs that name a missing node"},
};

}  // namespace

std::vector<CommandGroup> CommandTable() {
  return {
      {"Graphs",
       {kGraphCommands, kContentCommands, kWeightCommands, kExportCommands, kViewCommands}},
      {"Phases", {kPhaseCommands, kWhyCommands, kReplacementCommands, kWatchCommands}},
      {"Lineage", {kLineageCommands, kDiffCommands}},
      {"Edits", {kEditCommands}},
      {"Structure", {kOrderCommands, kDeadnessCommands, kRewriteCommands}},
      {"Service", {kServiceCommands, kBackupCommands}},
  };
}

std::span<const Flag> CommonFlags() { return kCommonFlags; }
std::span<const Flag> FileFlags() { return kFileFlags; }

std::vector<const Command*> AllCommands() {
  std::vector<const Command*> commands;
  for (const CommandGroup& group : CommandTable()) {
    for (const Command& command : std::views::join(group.tables)) commands.push_back(&command);
  }
  return commands;
}

const Command* FindCommand(std::string_view name) {
  for (const Command* command : AllCommands()) {
    if (command->name == name) return command;
  }
  return nullptr;
}

std::vector<Flag> FlagsOf(const Command* command) {
  std::vector<Flag> flags;
  const auto add = [&flags](std::span<const Flag> more) {
    flags.insert(flags.end(), more.begin(), more.end());
  };
  if (command != nullptr) add(command->flags);
  if (command != nullptr && command->paths != Paths::kNone) add(kFileFlags);
  add(kCommonFlags);
  return flags;
}

}  // namespace phasor::cli
