// The questions that the page asks of one graph, answered in JSON. They are not a stable interface.
#pragma once

#include <string>
#include <string_view>

#include "daemon/http/message.h"
#include "engine/engine.h"

namespace phasor::http {

/// Runs on a worker thread, and may throw a Refusal. The size of its answer is bounded.
using Question = std::string (*)(Engine& engine, const Query& query);

/// Returns null if no question has that name.
Question FindQuestion(std::string_view name);

/// `{"error": ..., "message": ...}`
std::string ToJson(const Error& error);

}  // namespace phasor::http
