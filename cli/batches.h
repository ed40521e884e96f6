// Asks about more targets than fit in one message.
#pragma once

#include "cli/answer.h"
#include "protocol/client/client.h"

namespace phasor::cli {

/// Calls `method` with a few thousand `targets` at a time, and merges the objects under `key`. The
/// result shows one revision: an edit in between starts it again, and in the end is a `conflict`.
json::object AskInBatches(client::Graph& graph, const char* method, json::object params,
                          const json::array& targets, std::string_view key);

}  // namespace phasor::cli
