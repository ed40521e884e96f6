// The bytes that a column held at one moment, for another thread to read while edits go on.
#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <mutex>
#include <span>
#include <vector>

namespace phasor {

/// Copy on write: freezing copies nothing, and an edit pays only for the blocks that it overwrites
/// before they have been read. So a snapshot stalls no edit for the size of the graph.
class FrozenBytes {
 public:
  /// Call Preserve() before overwriting any of `live`, and reallocate it only through Move().
  explicit FrozenBytes(std::span<const std::byte> live);

  std::size_t size() const { return size_; }
  /// Reads the next `bytes.size()` bytes. Only one thread may read.
  void ReadNext(std::span<std::byte> bytes);
  /// Declares that reading is over, so that edits can stop preserving blocks.
  void Release();

  // For the thread that owns the live bytes.

  bool released() const { return released_; }
  /// Call it before overwriting this range. After Preserve(0, size()), the live bytes are not
  /// needed.
  void Preserve(std::size_t offset, std::size_t size);
  /// Runs `move()`, which reallocates the live bytes and returns their new address.
  template <typename Mover>
  void Move(const Mover& move) {
    const std::lock_guard lock(mutex_);
    live_ = move();
  }

 private:
  static constexpr std::size_t kBlockBytes = 16 << 10;

  const std::size_t size_;
  /// The blocks that Preserve() has handled. Nothing else uses this, so it needs no lock.
  std::vector<bool> preserved_;

  std::atomic<bool> released_ = false;
  std::mutex mutex_;
  const std::byte* live_;
  /// The preserved blocks, by block number.
  std::map<std::size_t, std::vector<std::byte>> copies_;
  std::size_t read_ = 0;
};

}  // namespace phasor
