#include "engine/base/column.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <ranges>

#include "engine/base/error.h"

namespace phasor {

void PreferHugePages(void* data, std::size_t size) {
  constexpr std::size_t kPage = 4096;
  constexpr std::size_t kWorthwhile = std::size_t{4} << 20;
  if (size < kWorthwhile) return;
  // The whole mapping is advised, because realloc cannot remap one that has been split.
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(data) % kPage;
  madvise(static_cast<char*>(data) - lead, size + lead, MADV_HUGEPAGE);
}

RawColumn::RawColumn(Journal* journal) : journal_(journal) {
  if (journal != nullptr) journal->columns_.push_back(this);
}

RawColumn::~RawColumn() { std::free(data_); }

void RawColumn::ReserveBytes(std::size_t size) {
  if (size <= capacity_) return;
  const std::size_t capacity = std::max(size, capacity_ * 2) | 63;
  void* data = std::realloc(data_, capacity);
  if (data == nullptr) throw std::bad_alloc();
  data_ = static_cast<std::byte*>(data);
  capacity_ = capacity;
  PreferHugePages(data_, capacity_);
}

void RawColumn::Grow(std::size_t size) {
  ReserveBytes(size);
  std::memset(data_ + size_, 0, size - size_);
  size_ = size;
}

void RawColumn::Save(SnapshotWriter& writer, Section section) const {
  writer.Write(section, {data_, size_});
}

bool RawColumn::Restore(SnapshotReader& reader, Section section) {
  size_ = 0;
  const std::optional<std::size_t> size = reader.Size(section);
  if (!size) return false;
  ReserveBytes(*size);
  if (!reader.Read(section, {data_, *size})) return false;
  size_ = *size;
  return true;
}

void RestoreOrRefuse(RawColumn& column, SnapshotReader& reader, Section section) {
  if (!column.Restore(reader, section)) {
    Refuse(ErrorKind::kStorage,
           "the stored section '{}' is damaged, or comes from a newer Phasor; restore a backup, or "
           "drop the graph and load it again",
           section.name);
  }
}

void Journal::Begin() {
  open_ = true;
  for (RawColumn* column : columns_) {
    column->size_before_ = column->guarded_ = column->size_;
    column->overwrites_ = 0;
  }
}

void Journal::Remember(RawColumn& column, std::size_t offset, std::size_t size) {
  // Saving one write costs about as much as copying this many bytes.
  constexpr std::size_t kBytesPerWrite = 512;
  if (++column.overwrites_ > 1024 + column.guarded_ / kBytesPerWrite) {
    auto copy = std::make_unique<RawColumn>(nullptr);
    copy->ReserveBytes(column.guarded_);
    std::memcpy(copy->data_, column.data_, column.guarded_);
    copies_.emplace_back(&column, std::move(copy));
    column.guarded_ = 0;
    return;
  }
  old_bytes_.append(reinterpret_cast<const char*>(column.data_ + offset), size);
  overwrites_.push_back({&column, offset, size});
}

void Journal::Commit() {
  open_ = false;
  for (RawColumn* column : columns_) column->guarded_ = 0;
  copies_.clear();
  ClearScratch(overwrites_);
  ClearScratch(old_bytes_);
  ClearScratch(steps_);
}

void Journal::Rollback() {
  open_ = false;
  for (const auto& [column, copy] : copies_) {
    std::memcpy(column->data_, copy->data_, column->size_before_);
  }
  std::size_t end = old_bytes_.size();
  for (const Overwrite& write : std::views::reverse(overwrites_)) {
    end -= write.size;
    std::memcpy(write.column->data_ + write.offset, old_bytes_.data() + end, write.size);
  }
  for (RawColumn* column : columns_) column->size_ = column->size_before_;
  for (const auto& step : std::views::reverse(steps_)) step();
  Commit();
}

}  // namespace phasor
