// The questions that the page asks of a graph, answered in JSON. They are not a stable interface.
#pragma once

#include <string>
#include <string_view>

#include "daemon/http/message.h"
#include "engine/engine.h"

namespace phasor::http {

struct Asked {
  Engine& engine;
  /// The graph that it is compared with, or else the same.
  Engine& before;
  const Query& query;
};

/// Runs on a worker thread, and may throw a Refusal. The size of its answer is bounded.
using Question = std::string (*)(const Asked& asked);

/// Returns null if no question has that name.
Question FindQuestion(std::string_view name);

}  // namespace phasor::http
