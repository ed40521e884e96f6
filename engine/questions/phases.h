// What can run now, why not, and in how many passes.
//
// A target is a tensor `n:k`, a node `n`, or `@name`. Lists are in signature order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "engine/phases/job.h"

namespace phasor {

struct Phase {
  std::vector<std::string> replacements;
  /// Those that are ready in this phase, earlier phases' too.
  std::vector<std::string> table_initializers;
  /// The inputs that this phase's needs read, sorted.
  std::vector<std::string> inputs;
  /// How many of `replacements` are replaced at present.
  std::uint32_t replaced = 0;
};

struct Plan {
  std::vector<Phase> phases;
  /// One replacement per phase, each waiting for the one before: why fewer passes cannot do.
  std::vector<std::string> critical_chain;
};

/// Every phase from the start, whatever has been replaced.
/// Refused if an initializer or the needs of a replacement have an error.
Plan GetPlan(Engine& engine);

struct TargetError {
  std::string target;
  Error error;
};

struct Runnable {
  std::vector<Job> jobs;
  std::vector<std::string> table_initializers;
  /// How many replacements are replaced, and how many are blocked.
  std::uint32_t replaced = 0;
  std::uint32_t blocked = 0;
  /// The first few replacements and initializers that can never run as the graph stands.
  std::vector<TargetError> errors;
};

/// Costs the size of its answer, plus what has changed since the last call.
Runnable GetRunnable(Engine& engine);

/// Takes constant time on a settled engine, unless it refuses.
bool IsReady(Engine& engine, std::string_view target);

/// A constant-time IsReady(). Returns nullopt if the engine is not settled, the target is unknown,
/// or IsReady() would refuse it.
std::optional<bool> PeekReady(Engine& engine, std::string_view target);

struct Why {
  bool ready = false;
  /// The unreplaced replacements that the target's walk reaches.
  std::vector<std::string> waits_for;
  /// Those of `waits_for` that were replaced until an edit or a new value changed their key.
  std::vector<std::string> stale;
  /// Those of `waits_for` that can run now.
  std::vector<std::string> runnable;
  /// Node names from the nearest cause to the target; empty if it is ready.
  std::vector<std::string> path;
  /// If the walk has an error, `path` leads to that.
  std::optional<Error> error;
};

/// Refused only for a target that does not exist.
Why ExplainWait(Engine& engine, std::string_view target);

/// The JSON text that a replacement was given. Returns nullopt if it has no value or no result.
std::optional<std::string> GetValue(Engine& engine, std::string_view target);

/// What people call a replacement. Returns nullopt for any other target, or if it has no label.
std::optional<std::string> GetLabel(Engine& engine, std::string_view target);

struct Advance {
  std::vector<std::string> replaced;
  /// Not yet applied. Empty if nothing can run.
  Batch batch;
};

/// The batch that replaces everything runnable.
Advance PlanAdvance(Engine& engine);

}  // namespace phasor
