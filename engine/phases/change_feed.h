// Which vertices may answer differently than they did, for watchers to look at.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/graph/vertex.h"

namespace phasor {

/// Bounded: a reader that has fallen behind is told to look at everything.
class ChangeFeed {
 public:
  struct Cursor {
    std::uint64_t epoch = 0;
    std::size_t position = 0;
  };

  void Add(VertexId id) {
    constexpr std::size_t kCapacity = 1 << 16;
    if (!followed_) return;
    ids_.push_back(id);
    if (ids_.size() == kCapacity) Restart();
  }

  /// Makes every cursor out of date.
  void Restart() {
    followed_ = false;
    ids_.clear();
  }

  /// Nothing if the cursor is out of date, or comes from another feed.
  std::optional<std::span<const VertexId>> Since(Cursor cursor) const {
    if (!followed_ || cursor.epoch != epoch_) return std::nullopt;
    return std::span(ids_).subspan(cursor.position);
  }

  Cursor Follow() {
    static std::atomic<std::uint64_t> epochs = 0;
    if (!followed_) epoch_ = ++epochs;
    followed_ = true;
    return {epoch_, ids_.size()};
  }

 private:
  bool followed_ = false;
  std::uint64_t epoch_ = 0;
  std::vector<VertexId> ids_;
};

}  // namespace phasor
