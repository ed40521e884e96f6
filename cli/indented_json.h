// Shows JSON of any length to a person, as it arrives.
#pragma once

#include <functional>
#include <string_view>

#include "cli/terminal/console.h"

namespace phasor::cli {

/// Prints one value, indented over several lines where one would be too long. `read` returns the
/// next piece of its text, or an empty view at the end. Outside strings, that text must have one
/// space after each comma and colon, and no other white space.
void PrintIndented(const std::function<std::string_view()>& read, Console& out);

}  // namespace phasor::cli
