// Follows the state of some targets from one revision to the next.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/questions/phases.h"

namespace phasor {

/// What entered each list since the last line. A snapshot has the whole state.
struct WatchLine {
  Revision revision = 0;
  bool snapshot = false;
  /// Targets. One with an error is blocked, and is in `errors` as well.
  std::vector<std::string> ready;
  std::vector<std::string> blocked;
  /// Replacements. One that is none of these three is listed in `blocked`; one that is `stale`
  /// is also runnable or blocked.
  std::vector<std::string> runnable;
  std::vector<std::string> replaced;
  std::vector<std::string> stale;
  /// Targets and replacements that no longer exist, or are no longer followed. Apply it first.
  std::vector<std::string> gone;
  /// One for each of `runnable`. A job whose key changes is announced again.
  std::vector<Job> jobs;
  std::vector<TargetError> errors;
};

/// Stores only the state that it last reported. Infrequent polls merge revisions, and use no extra
/// memory. It keeps no pointer to the engine, and may be polled with a restored copy of the graph.
class Watcher {
 public:
  /// With no targets, follows the tensors of outputs and needs, and the initializers, as the
  /// signature changes.
  explicit Watcher(std::vector<std::string> targets);
  ~Watcher();
  Watcher(Watcher&& other) noexcept;
  Watcher& operator=(Watcher&& other) noexcept;

  /// The first call returns a snapshot. Later calls return nullopt if no list has changed, and take
  /// time linear in the changes since the previous call.
  std::optional<WatchLine> Poll(Engine& engine);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace phasor
