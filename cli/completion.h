// `phasor __complete WORD...`, which the scripts in packaging/ ask, so that every shell agrees.
#pragma once

#include <span>
#include <string>

#include "cli/terminal/console.h"

namespace phasor::cli {

/// Prints what the last of `words` may become, one a line, with a tab before any description.
/// Nothing means a file name. It starts no daemon, and no word that it offers needs quotes.
void PrintCompletions(std::span<const std::string> words, Console& out);

}  // namespace phasor::cli
