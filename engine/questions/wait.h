// Waits for some targets to be ready.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "engine/phases/change_feed.h"
#include "engine/questions/phases.h"

namespace phasor {

/// Like a Watcher, it keeps no pointer to the engine, and may be polled with a restored copy.
class TargetWait {
 public:
  explicit TargetWait(std::vector<std::string> targets) : targets_(std::move(targets)) {}

  /// True if all targets are ready, or one has an error; do not poll again after that. If only
  /// results have changed since the last call, it looks only at the targets that they affect.
  bool Poll(Engine& engine);
  /// What IsReady() said of each target at the last Poll().
  std::span<const Result<bool>> answers() const { return answers_; }

 private:
  std::vector<std::string> targets_;
  std::vector<Result<bool>> answers_;
  std::size_t ready_count_ = 0;
  DependentIndex dependents_;
  ChangeFeed::Cursor cursor_;
};

}  // namespace phasor
