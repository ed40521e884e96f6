#include "cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>

#include "protocol/client/failure.h"
#include "text/words.h"

namespace phasor::cli {
namespace {

using client::Fail;

[[noreturn]] void RefuseCommand(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kNamesElsewhere[] = {
      {"ls", "graphs"},   {"list", "graphs"}, {"rm", "drop"},     {"delete", "drop"},
      {"info", "status"}, {"show", "status"}, {"import", "load"}, {"prune", "rewrite"},
  };
  std::string_view meant = name;
  for (const auto& [theirs, ours] : kNamesElsewhere) {
    if (theirs == name) meant = ours;
  }
  std::vector<std::string_view> names;
  for (const Command* command : AllCommands()) names.push_back(command->name);
  Fail(client::kUsage, "there is no command '{}'{}", name,
       DidYouMean(meant, names, "; `phasor --help` lists them"));
}

/// Removes the command's name from `words`. `help` and `version` stand for their flags.
const Command* TakeCommand(std::vector<std::string>& words) {
  auto name = std::ranges::find_if_not(words, LooksLikeFlag);
  if (name != words.end() && (*name == "help" || *name == "version")) {
    name->insert(0, "--");
    name = std::ranges::find_if_not(words, LooksLikeFlag);
  }
  if (name == words.end()) return nullptr;
  const Command* command = FindCommand(*name);
  if (command == nullptr) RefuseCommand(*name);
  words.erase(name);
  return command;
}

/// `pattern` allows any word, unless it lists choices.
void CheckChoice(std::string_view what, std::string_view pattern, std::string_view word) {
  const auto choices = Split(pattern, '|');
  if (choices.size() < 2 || std::ranges::find(choices, word) != choices.end()) return;
  Fail(client::kUsage, "{} takes {}, not '{}'{}", what, pattern, word, DidYouMean(word, choices));
}

void CheckOperands(const Command& command, std::span<const std::string> operands) {
  for (const std::string_view pattern : Split(command.operands, ' ')) {
    if (operands.empty()) {
      if (pattern.starts_with('[')) return;
      RefuseUsage(command, std::format("{} is missing", pattern));
    }
    if (pattern.find("...") != std::string_view::npos) return;
    CheckChoice(command.name, pattern, operands.front());
    operands = operands.subspan(1);
  }
  if (!operands.empty()) {
    RefuseUsage(command, std::format("'{}' is one argument too many", operands.front()));
  }
}

CLI::Option* AddOption(CLI::App& app, const Flag& flag) {
  std::string names = std::format("--{}", flag.name);
  if (flag.letter != 0) names += std::format(",-{}", flag.letter);
  if (flag.value.empty()) return app.add_flag(names)->disable_flag_override();
  return app.add_option(names)
      ->type_size(static_cast<int>(Split(flag.value, ' ').size()))
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

std::vector<std::string> ValuesOf(const Flag& flag, const CLI::Option& option) {
  if (flag.value.empty()) return {};
  const std::string name = std::format("--{}", flag.name);
  if (!flag.repeats && option.count() > Split(flag.value, ' ').size()) {
    Fail(client::kUsage, "{} is given twice; keep one", name);
  }
  for (const std::string& value : option.results()) CheckChoice(name, flag.value, value);
  return option.results();
}

[[noreturn]] void RefuseFlag(const Command* command, std::span<const Flag> flags,
                             std::string_view word) {
  word = word.substr(0, word.find('='));
  std::vector<std::string> spelled;
  for (const Flag& flag : flags) spelled.push_back(std::format("--{}", flag.name));
  const std::vector<std::string_view> known(spelled.begin(), spelled.end());
  const std::string program = command ? std::format("phasor {}", command->name) : "phasor";
  Fail(client::kUsage, "`{}` has no flag {}{}", program, word,
       DidYouMean(word, known, std::format("; `{} --help` lists them", program)));
}

}  // namespace

std::string Arguments::Value(std::string_view flag) const {
  const auto values = Values(flag);
  return values.empty() ? std::string() : values.front();
}

std::span<const std::string> Arguments::Values(std::string_view flag) const {
  const auto found = flags.find(flag);
  if (found == flags.end()) return {};
  return found->second;
}

std::optional<double> Arguments::Number(std::string_view flag) const {
  if (!Has(flag)) return std::nullopt;
  const std::string text = Value(flag);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number) ||
      number < 0) {
    Fail(client::kUsage, "--{} takes a number, zero or more, not '{}'", flag, text);
  }
  return number;
}

Arguments ParseArguments(std::vector<std::string> words) {
  Arguments arguments{.command = TakeCommand(words)};
  const Command* command = arguments.command;
  const std::vector<Flag> flags = FlagsOf(command);

  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::vector<const CLI::Option*> options;
  options.reserve(flags.size());
  for (const Flag& flag : flags) options.push_back(AddOption(app, flag));
  std::ranges::reverse(words);  // CLI11 takes them from the back.
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    if (command == nullptr) Fail(client::kUsage, "{}", error.what());
    RefuseUsage(*command, error.what());
  }

  bool flags_ended = false;
  for (std::string& word : app.remaining()) {
    if (!flags_ended && word == "--") {
      flags_ended = true;
    } else if (!flags_ended && LooksLikeFlag(word)) {
      RefuseFlag(command, flags, word);
    } else {
      arguments.operands.push_back(std::move(word));
    }
  }
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (options[i]->count() > 0) arguments.flags[flags[i].name] = ValuesOf(flags[i], *options[i]);
  }
  if (command != nullptr && !arguments.Has("help") && !arguments.Has("version")) {
    CheckOperands(*command, arguments.operands);
  }
  return arguments;
}

void RefuseUsage(const Command& command, std::string_view problem) {
  Fail(client::kUsage, "{}; the form is `phasor {}{}{}`, and `phasor {} --help` has examples",
       problem, command.name, command.operands.empty() ? "" : " ", command.operands, command.name);
}

}  // namespace phasor::cli
