// The command line, checked against a command's description.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace phasor::cli {

struct Arguments {
  /// Null if the command line names no command, as in `phasor --help`.
  const Command* command = nullptr;
  std::vector<std::string> operands;
  /// The flags that were given, with their values in order.
  std::map<std::string_view, std::vector<std::string>> flags;

  bool Has(std::string_view flag) const { return flags.contains(flag); }
  /// Empty if the flag was not given.
  std::string Value(std::string_view flag) const;
  std::span<const std::string> Values(std::string_view flag) const;
  /// Throws `usage` unless the value is a finite number, zero or more.
  std::optional<double> Number(std::string_view flag) const;
};

/// `words` excludes the program's name. Throws `usage`.
Arguments ParseArguments(std::vector<std::string> words);

/// Throws `usage`, adding where to find the command's help.
[[noreturn]] void RefuseUsage(const Command& command, std::string_view problem);

}  // namespace phasor::cli
