// `phasor __complete WORD...`. The scripts in packaging/ call it, so every shell completes alike.
#pragma once

#include <span>
#include <string>

#include "cli/terminal/console.h"

namespace phasor::cli {

/// Prints the completions of the last of `words`, one per line, with a tab before any description.
/// Empty output tells the shell to complete a file name. Starts no daemon, and offers no word that
/// needs quotes.
void PrintCompletions(std::span<const std::string> words, Console& out);

}  // namespace phasor::cli
