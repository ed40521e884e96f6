#include <array>

#include "cli/command.h"

namespace phasor::cli {

// Each is defined in cli/commands/, beside its function.
extern const Command kLoad, kCreate, kDrop, kGraphs, kStatus, kNode, kSignature, kExport, kView;
extern const Command kPlan, kReady, kWhy, kReplace, kValue, kAdvance, kReset, kWait, kWatch;
extern const Command kInputs, kSources, kFingerprint, kDiff;
extern const Command kEdit, kLanded;
extern const Command kOrder, kNeighbors, kCalls, kDeadness, kRewrite, kSimplify;
extern const Command kDaemon, kBackup, kRestore, kVerify;

namespace {

constexpr std::array kGraphCommands = {&kLoad, &kCreate,    &kDrop,   &kGraphs, &kStatus,
                                       &kNode, &kSignature, &kExport, &kView};
constexpr std::array kPhaseCommands = {&kPlan,    &kReady, &kWhy,  &kReplace, &kValue,
                                       &kAdvance, &kReset, &kWait, &kWatch};
constexpr std::array kLineageCommands = {&kInputs, &kSources, &kFingerprint, &kDiff};
constexpr std::array kEditCommands = {&kEdit, &kLanded};
constexpr std::array kStructureCommands = {&kOrder,    &kNeighbors, &kCalls,
                                           &kDeadness, &kRewrite,   &kSimplify};
constexpr std::array kServiceCommands = {&kDaemon, &kBackup, &kRestore, &kVerify};

constexpr CommandGroup kGroups[] = {
    {"Graphs", kGraphCommands}, {"Phases", kPhaseCommands},        {"Lineage", kLineageCommands},
    {"Edits", kEditCommands},   {"Structure", kStructureCommands}, {"Service", kServiceCommands},
};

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

std::span<const CommandGroup> CommandTable() { return kGroups; }
std::span<const Flag> CommonFlags() { return kCommonFlags; }
std::span<const Flag> FileFlags() { return kFileFlags; }

std::vector<const Command*> AllCommands() {
  std::vector<const Command*> commands;
  for (const CommandGroup& group : kGroups) {
    commands.insert(commands.end(), group.commands.begin(), group.commands.end());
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
