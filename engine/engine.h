// One graph, with its order and memoized analyses, kept current under edit batches.
//
// Apply() is the one way to change it. Questions are free functions that take an Engine, and are
// in engine/questions/.
//
// Invariants, which CheckInvariants() asserts:
//  - Each edge is in its reader's list of parents and in its parent's list of readers.
//  - The order rises along each edge between different loops, and inside one except on back edges.
//  - A memo that is marked clean equals a fresh computation.
//
// An Engine does no I/O and is not thread-safe. Questions fill memos, so they are not const.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

#include "engine/base/error.h"
#include "engine/base/snapshot.h"
#include "engine/edit/batch.h"

namespace phasor {

class Graph;
struct EngineState;

class Engine {
 public:
  /// An empty graph at revision 0.
  Engine();
  ~Engine();
  Engine(Engine&& other) noexcept;
  Engine& operator=(Engine&& other) noexcept;

  /// The state that Save() wrote, exactly: later batches give the same ids and order as they did
  /// before. Memos that are damaged or of another version are computed again; any other such
  /// section is a `storage` error.
  static Result<Engine> Restore(SnapshotReader& reader);
  void Save(SnapshotWriter& writer) const;

  /// Applies every edit of a Batch's bytes or none: after an error, everything is as before.
  /// The revision rises by one, unless the batch has only expectations, and replacements and resets
  /// that change nothing. Log exactly the batches that raise it, and replay them with Replay().
  /// Costs what the batch changes. Invalidates the string views of earlier answers.
  [[nodiscard]] Result<Revision> Apply(std::string_view batch);
  /// Applies a batch from the log, which always raises the revision. A release whose keys covered
  /// less may have written it: a result that today's keys refuse is left out, and so is stale.
  [[nodiscard]] Result<Revision> Replay(std::string_view batch);

  /// Brings readiness up to date with the batches so far. Staleness is left for the next question.
  /// Questions call this themselves; a writer calls it once per group of batches.
  void Propagate();

  /// True if asking whether a target is ready would compute nothing.
  bool IsSettled() const;

  Revision revision() const;
  std::uint32_t node_count() const;
  /// Per-node results computed by this object. Restored ones do not count.
  std::uint64_t recomputed() const;
  /// Results that a question found memoized.
  std::uint64_t memo_hits() const;
  /// Roughly the memory held, which is also the size of a snapshot.
  std::size_t bytes() const;

  /// Long questions poll this flag, which another thread may set. Null for none.
  void SetCancelFlag(const std::atomic<bool>* flag);

  /// Checks the invariants, and compares every clean memo with a computation from scratch.
  /// The error is `storage`, and says what differs. Costs the size of the graph.
  [[nodiscard]] Result<void> CheckInvariants();

  /// For the engine's own folders.
  EngineState& state() { return *state_; }
  const EngineState& state() const { return *state_; }

 private:
  std::unique_ptr<EngineState> state_;
};

}  // namespace phasor
