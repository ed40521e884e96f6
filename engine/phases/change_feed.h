// A log of the vertices whose readiness may have changed, for watchers, waits and the agenda.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/base/sorted.h"
#include "engine/graph/vertex.h"

namespace phasor {

/// Bounded: a reader that has fallen behind is told to look at everything.
class ChangeFeed {
 public:
  struct Cursor {
    std::uint64_t epoch = 0;
    std::uint64_t position = 0;
    std::uint64_t edits = 0;
  };

  void Add(VertexId id) {
    constexpr std::size_t kKept = 1 << 16;
    if (!followed_) return;
    ids_.push_back(id);
    if (ids_.size() < 2 * kKept) return;
    ids_.erase(ids_.begin(), ids_.begin() + kKept);
    dropped_ += kKept;
    if (newest_cursor_ < dropped_) Restart();
  }

  /// A batch changed the graph itself, and not only its results.
  void NoteEdit() { ++edits_; }

  /// Makes every cursor out of date.
  void Restart() {
    followed_ = false;
    ids_.clear();
  }

  /// The vertices added since `cursor`. Returns nullopt if it is out of date, or from another feed.
  std::optional<std::span<const VertexId>> Since(Cursor cursor) const {
    if (!followed_ || cursor.epoch != epoch_ || cursor.position < dropped_) return std::nullopt;
    return std::span(ids_).subspan(cursor.position - dropped_);
  }

  /// True if the graph was edited since `cursor`, so names may resolve to other vertices. The
  /// cursor must be one that Since() accepts.
  bool EditedSince(Cursor cursor) const { return cursor.edits != edits_; }

  Cursor Follow() {
    static std::atomic<std::uint64_t> epochs = 0;
    if (!followed_) epoch_ = ++epochs;
    followed_ = true;
    newest_cursor_ = dropped_ + ids_.size();
    return {epoch_, newest_cursor_, edits_};
  }

 private:
  bool followed_ = false;
  std::uint64_t epoch_ = 0;
  std::uint64_t edits_ = 0;
  /// The position of the first of `ids_`.
  std::uint64_t dropped_ = 0;
  std::uint64_t newest_cursor_ = 0;
  std::vector<VertexId> ids_;
};

/// Maps each vertex to the indexes of the followed targets that depend on it.
class DependentIndex {
 public:
  void Clear() { indexes_.clear(); }
  void Add(VertexId id, std::uint32_t index) { indexes_.emplace(id, index); }

  /// The indexes that were added for these vertices, in ascending order, each once.
  std::vector<std::uint32_t> In(std::span<const VertexId> ids) const {
    std::vector<std::uint32_t> found;
    for (const VertexId id : ids) {
      const auto [first, last] = indexes_.equal_range(id);
      for (auto at = first; at != last; ++at) found.push_back(at->second);
    }
    SortUnique(found);
    return found;
  }

 private:
  std::unordered_multimap<VertexId, std::uint32_t> indexes_;
};

}  // namespace phasor
