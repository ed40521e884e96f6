// The arrays that hold the engine's state, and the journal that undoes a refused batch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "engine/base/memory.h"
#include "engine/base/snapshot.h"

namespace phasor {

class FrozenBytes;
class Journal;

/// Zero-filled bytes that grow by realloc, which remaps large blocks instead of copying them:
/// growing a std::vector of a million entries would stall one edit for tens of milliseconds.
class RawColumn {
 public:
  /// With a journal, writes between Journal::Begin() and Rollback() are undone.
  explicit RawColumn(Journal* journal);
  ~RawColumn();
  RawColumn(const RawColumn&) = delete;
  RawColumn& operator=(const RawColumn&) = delete;

  std::size_t bytes() const { return size_; }
  std::span<const std::byte> contents() const { return {data_, size_}; }
  void Clear();
  /// After this call, growing to `size` bytes does not reallocate.
  void ReserveBytes(std::size_t size);
  void Save(SnapshotWriter& writer, Section section) const { writer.WriteColumn(section, *this); }
  /// A copy-on-write view of the present bytes, which may outlive the column. Do not call it during
  /// a batch.
  std::shared_ptr<FrozenBytes> Freeze() const;
  /// False, leaving the column empty, if the section is absent or damaged.
  [[nodiscard]] bool Restore(SnapshotReader& reader, Section section);

 protected:
  void Grow(std::size_t size) {
    if (size > capacity_) ReserveBytes(size);
    std::memset(data_ + size_, 0, size - size_);
    size_ = size;
  }
  const std::byte* Read(std::size_t offset) const { return data_ + offset; }
  inline std::byte* Write(std::size_t offset, std::size_t size);

 private:
  friend class Journal;

  /// Lets a frozen view, if one is still in use, copy the bytes that are about to be overwritten.
  void Preserve(std::size_t offset, std::size_t size) const;

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  // For the open batch: the column's size at its start, the offset below which writes are
  // journaled, and how many writes have been journaled.
  std::size_t size_before_ = 0;
  std::size_t guarded_ = 0;
  std::size_t overwrites_ = 0;
  Journal* journal_;
  /// Not a weak_ptr, whose expiry would not order the reader's last read before our next write.
  mutable std::shared_ptr<FrozenBytes> frozen_;
};

/// An undo log of overwritten bytes. A rollback restores ids, free lists and the order exactly.
class Journal {
 public:
  /// Starts recording. A first load skips this, since its graph is discarded if it fails.
  void Begin();
  void Commit();
  void Rollback();
  bool is_open() const { return open_; }

  /// Registers an undo step for state outside columns. Steps run last to first, after the columns
  /// are restored.
  template <typename Step>
  void OnRollback(Step step) {
    if (open_) steps_.emplace_back(std::move(step));
  }

 private:
  friend class RawColumn;
  struct Overwrite {
    RawColumn* column;
    std::size_t offset;
    std::size_t size;
  };
  void Remember(RawColumn& column, std::size_t offset, std::size_t size);

  bool open_ = false;
  std::vector<RawColumn*> columns_;
  std::vector<Overwrite> overwrites_;
  std::string old_bytes_;
  /// Columns that were written so often that it was cheaper to save them whole.
  std::vector<std::pair<RawColumn*, std::unique_ptr<RawColumn>>> copies_;
  std::deque<std::function<void()>> steps_;
};

std::byte* RawColumn::Write(std::size_t offset, std::size_t size) {
  if (frozen_) Preserve(offset, size);
  if (offset < guarded_) journal_->Remember(*this, offset, size);
  return data_ + offset;
}

/// All-zero bytes must be a valid T. Growth invalidates references.
template <typename T, typename Index = std::size_t>
class Column : public RawColumn {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit Column(Journal* journal = nullptr, std::size_t size = 0) : RawColumn(journal) {
    GrowTo(size);
  }

  std::size_t size() const { return bytes() / sizeof(T); }
  bool Has(Index index) const { return Offset(index) < bytes(); }
  void GrowTo(std::size_t size) {
    if (size * sizeof(T) > bytes()) Grow(size * sizeof(T));
  }

  const T& operator[](Index index) const { return *Slice(index, 1).data(); }
  std::span<const T> Slice(Index first, std::size_t count) const {
    return {reinterpret_cast<const T*>(Read(Offset(first))), count};
  }

  void Prefetch(Index index) const { PrefetchLine(Read(Offset(index))); }

  T& Edit(Index index) { return *Edit(index, 1).data(); }
  std::span<T> Edit(Index first, std::size_t count) {
    return {reinterpret_cast<T*>(Write(Offset(first), count * sizeof(T))), count};
  }

 private:
  static std::size_t Offset(Index index) { return static_cast<std::size_t>(index) * sizeof(T); }
};

/// Restores a column that cannot be computed again. Throws a `storage` Refusal if it is missing.
void RestoreOrRefuse(RawColumn& column, SnapshotReader& reader, Section section);

}  // namespace phasor
