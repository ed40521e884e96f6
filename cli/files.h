// Helpers for commands that write a file: writing it to standard output, and reporting it.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "cli/context.h"

namespace phasor::cli {

bool IsStandardOutput(std::string_view path);

/// Writes what `produce` gives its sink. Refuses a format that standard output cannot take: "pb"
/// on a terminal, or any but "json" with --json.
Exit PrintFile(Context& context, std::string_view format,
               const std::function<void(const client::ByteSink&)>& produce);

/// Prints "Wrote FILE, SIZE" and `suffix`, then the files that were not copied and why.
void PrintWritten(const json::object& answer, const Text& suffix, Console& out);

/// The whole output of a command that saves one revision of a graph.
Exit ShowWritten(Context& context, const json::object& answer);

}  // namespace phasor::cli
