// --help, written from the commands' own descriptions.
#pragma once

#include "cli/command.h"
#include "cli/terminal/console.h"

namespace phasor::cli {

void PrintOverview(Console& out);
void PrintHelp(const Command& command, Console& out);

}  // namespace phasor::cli
