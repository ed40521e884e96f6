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
  /// `live` must stay as it is, but for what is announced to Preserve() and Move().
  explicit FrozenBytes(std::span<const std::byte> live);

  std::size_t size() const { return size_; }
  /// Fills `bytes` with those that come next. From any one thread.
  void ReadNext(std::span<std::byte> bytes);
  /// Nothing more will be read.
  void Release();

  // For the thread that owns the live bytes.

  bool released() const { return released_; }
  /// Call it before overwriting these. After Preserve(0, size()), the live bytes are not needed.
  void Preserve(std::size_t offset, std::size_t size);
  /// `move()` answers where it has taken the live bytes.
  template <typename Mover>
  void Move(const Mover& move) {
    const std::lock_guard lock(mutex_);
    live_ = move();
  }

 private:
  static constexpr std::size_t kBlockBytes = 16 << 10;

  const std::size_t size_;
  /// Blocks that Preserve() has dealt with. Only it uses this, and so needs no lock for them.
  std::vector<bool> preserved_;

  std::atomic<bool> released_ = false;
  std::mutex mutex_;
  const std::byte* live_;
  /// By block.
  std::map<std::size_t, std::vector<std::byte>> copies_;
  std::size_t read_ = 0;
};

}  // namespace phasor
