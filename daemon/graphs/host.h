// What every hosted graph shares. Except for the store, only the loop thread may use it.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>

#include "storage/store.h"

namespace phasor {

class Scheduler {
 public:
  virtual ~Scheduler() = default;
  /// Runs `work`, which must not throw, on another thread, and later `then` on this one.
  /// Both are destroyed on this thread.
  virtual void Offload(std::function<void()> work, std::function<void()> then) = 0;
};

/// Runs storage work for Offload(): even running out of memory becomes a `storage` error.
template <typename Work>
auto CatchAsStorageError(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& fault) {
    return std::unexpected(Error{ErrorKind::kStorage, fault.what()});
  }
}

/// protocol/phasor.capnp says what each figure means.
struct GraphMetrics {
  std::uint32_t open_graphs = 0;
  std::uint64_t memory_bytes = 0;
  std::uint64_t evictions = 0;
  std::uint64_t revisions = 0;
  std::uint64_t commits = 0;
  double commit_seconds = 0;
  double slowest_commit_seconds = 0;
  std::uint64_t snapshots = 0;
  std::uint64_t recomputed = 0;
  std::uint64_t memo_hits = 0;
};

class HostedGraph;

struct Host {
  Scheduler& scheduler;
  /// Null if there can be no durable graphs.
  storage::Store* store;
  /// Called whenever work on another thread has ended, so that memory or idleness may have changed.
  std::function<void()> on_progress;
  GraphMetrics metrics;
  /// Rises with each request, to tell which graph was used longest ago.
  std::uint64_t tick = 0;
  std::uint64_t graphs_made = 0;

  /// The number of durable graphs whose file is open or about to be, and the limit on that number.
  std::uint32_t open_files = 0;
  std::uint32_t max_open_files = 0;
  /// Graphs that have a task, and wait for `open_files` to fall. The oldest is first.
  std::deque<std::shared_ptr<HostedGraph>> waiting_to_open;
};

}  // namespace phasor
