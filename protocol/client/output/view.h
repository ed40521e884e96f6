// The live page of a graph.
#pragma once

#include <string>

#include "protocol/client/client.h"

namespace phasor::client {

/// `word` is the graph's name or path. The answer has the page's `url`, and `opened`, which is
/// false if no browser was asked for or found.
json::object View(Graph& graph, const std::string& word, bool open_browser);

}  // namespace phasor::client
