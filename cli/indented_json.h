// Shows JSON of any length to a person, as it arrives.
#pragma once

#include <functional>
#include <string_view>

#include "cli/terminal/console.h"

namespace phasor::cli {

/// Prints one value, indented over several lines where one would be too long. `read` gives the
/// pieces of its text, and then nothing. Outside strings, the text has one space after each comma
/// and colon, and no other white space.
void PrintIndented(const std::function<std::string_view()>& read, Console& out);

}  // namespace phasor::cli
