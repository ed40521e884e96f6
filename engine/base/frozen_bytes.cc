#include "engine/base/frozen_bytes.h"

#include <algorithm>

namespace phasor {

FrozenBytes::FrozenBytes(std::span<const std::byte> live)
    : size_(live.size()), preserved_((size_ + kBlockBytes - 1) / kBlockBytes), live_(live.data()) {}

void FrozenBytes::ReadNext(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const std::lock_guard lock(mutex_);
    const std::size_t block = read_ / kBlockBytes;
    const std::size_t skipped = read_ % kBlockBytes;
    const std::size_t count = std::min(bytes.size(), kBlockBytes - skipped);
    const auto copy = copies_.find(block);
    std::copy_n(copy != copies_.end() ? &copy->second[skipped] : live_ + read_, count,
                bytes.begin());
    if (copy != copies_.end() && skipped + count == kBlockBytes) copies_.erase(copy);
    read_ += count;
    bytes = bytes.subspan(count);
  }
}

void FrozenBytes::Release() {
  const std::lock_guard lock(mutex_);
  copies_.clear();
  read_ = size_;
  released_ = true;
}

void FrozenBytes::Preserve(std::size_t offset, std::size_t size) {
  const std::size_t end = std::min(offset + size, size_);
  for (std::size_t block = offset / kBlockBytes; offset < end && block * kBlockBytes < end;
       ++block) {
    if (preserved_[block]) continue;
    const std::size_t block_end = std::min((block + 1) * kBlockBytes, size_);
    const std::lock_guard lock(mutex_);
    if (block_end > read_) copies_[block].assign(live_ + block * kBlockBytes, live_ + block_end);
    preserved_[block] = true;
  }
}

}  // namespace phasor
