// The sizes at which the engine changes to a method for large graphs or batches.
#pragma once

#include <atomic>
#include <cstddef>

namespace phasor {

/// For tests. While one exists, a graph of a few nodes is treated as a large one would be.
class LowThresholds {
 public:
  LowThresholds() { ++count; }
  ~LowThresholds() { --count; }
  LowThresholds(const LowThresholds&) = delete;
  LowThresholds& operator=(const LowThresholds&) = delete;

  static bool InForce() { return count.load(std::memory_order_relaxed) > 0; }

 private:
  static inline std::atomic<int> count = 0;
};

/// Returns `usual`, or `lowered` in a test that holds a LowThresholds.
inline std::size_t Threshold(std::size_t usual, std::size_t lowered) {
  return LowThresholds::InForce() ? lowered : usual;
}

}  // namespace phasor
