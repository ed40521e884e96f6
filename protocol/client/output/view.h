// The live page of a graph.
#pragma once

#include <string>

#include "protocol/client/client.h"

namespace phasor::client {

struct ViewOptions {
  /// How a path was read.
  LoadOptions load;
  /// The name or path of a graph that has just been viewed. The page shows the difference from it.
  std::string before;
};

/// `word` is the graph's name or path. The answer has the page's `url`, and `opened`, which is
/// false if no browser was asked for or found.
json::object View(Graph& graph, const std::string& word, bool open_browser,
                  const ViewOptions& options = {});

}  // namespace phasor::client
