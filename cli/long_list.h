// Prints an answer's list of names as its pieces arrive, since it may have millions.
#pragma once

#include "cli/context.h"

namespace phasor::cli {

/// Asks a question whose answer is a revision and a list of `nodes`, and prints it: as JSON, or
/// one name a line.
Exit ShowNodes(Context& context, client::Graph& graph, const char* method, json::object params);

}  // namespace phasor::cli
