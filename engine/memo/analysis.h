// Anything that an engine computes from its graph and keeps.
#pragma once

#include <atomic>
#include <cstdint>

#include "engine/base/error.h"
#include "engine/base/snapshot.h"
#include "engine/graph/graph.h"
#include "engine/order/order.h"

namespace phasor {

/// Counts the work of questions, and stops it when asked to.
struct Meter {
  std::uint64_t recomputed = 0;
  std::uint64_t hits = 0;
  const std::atomic<bool>* cancel = nullptr;

  /// Call it only where throwing Cancelled leaves things consistent.
  void Poll() const {
    if (cancel != nullptr && cancel->load(std::memory_order_relaxed)) throw Cancelled();
  }
};

/// Disables cancellation for as long as it exists.
class Uncancellable {
 public:
  explicit Uncancellable(Meter& meter)
      : meter_(meter), cancel_(std::exchange(meter.cancel, nullptr)) {}
  ~Uncancellable() { meter_.cancel = cancel_; }
  Uncancellable(const Uncancellable&) = delete;
  Uncancellable& operator=(const Uncancellable&) = delete;

 private:
  Meter& meter_;
  const std::atomic<bool>* cancel_;
};

struct AnalysisContext {
  const Graph& graph;
  const Order& order;
  Meter& meter;
};

class Analysis {
 public:
  virtual ~Analysis() = default;

  /// Called after each batch, and again if that batch is then rolled back, when `changes` may name
  /// vertices that no longer exist. It must cost no more than the changes, amortized.
  virtual void Invalidate(const Changes& changes) = 0;

  virtual std::size_t bytes() const = 0;
  virtual void Save(SnapshotWriter& writer) const = 0;
  /// What cannot be read is computed again.
  virtual void Restore(SnapshotReader& reader) = 0;
  /// Throws a `storage` Refusal if a kept result differs from a fresh one.
  virtual void CheckInvariants() = 0;
};

}  // namespace phasor
