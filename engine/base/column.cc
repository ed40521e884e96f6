#include "engine/base/column.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <ranges>

#include "engine/base/error.h"
#include "engine/base/frozen_bytes.h"
#include "engine/base/threshold.h"

namespace phasor {

RawColumn::RawColumn(Journal* journal) : journal_(journal) {
  if (journal != nullptr) journal->columns_.push_back(this);
}

RawColumn::~RawColumn() {
  Clear();
  std::free(data_);
}

void RawColumn::Clear() {
  Preserve(0, size_);
  size_ = 0;
}

void RawColumn::ReserveBytes(std::size_t size) {
  if (size <= capacity_) return;
  const std::size_t capacity = std::max(size, capacity_ * 2) | 63;
  const auto move = [&] {
    void* data = std::realloc(data_, capacity);
    if (data == nullptr) throw std::bad_alloc();
    return data_ = static_cast<std::byte*>(data);
  };
  frozen_ ? frozen_->Move(move) : void(move());
  capacity_ = capacity;
  PreferHugePages(data_, capacity_);
}

std::shared_ptr<FrozenBytes> RawColumn::Freeze() const {
  Preserve(0, size_);
  frozen_ = std::make_shared<FrozenBytes>(contents());
  return {frozen_.get(), [owner = frozen_](FrozenBytes*) { owner->Release(); }};
}

void RawColumn::Preserve(std::size_t offset, std::size_t size) const {
  if (frozen_ && frozen_->released()) frozen_.reset();
  if (frozen_) frozen_->Preserve(offset, size);
}

void SnapshotWriter::WriteColumn(Section section, const RawColumn& column) {
  Write(section, column.contents());
}

bool RawColumn::Restore(SnapshotReader& reader, Section section) {
  Clear();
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
  // Past this many writes, one copy of the whole column bounds the journal's size. A long write
  // counts as many.
  constexpr std::size_t kBytesPerWrite = 2048;
  column.overwrites_ += 1 + 2 * size / kBytesPerWrite;
  if (column.overwrites_ > Threshold(1024, 2) + column.guarded_ / kBytesPerWrite) {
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
  steps_.clear();
}

void Journal::Rollback() {
  open_ = false;
  for (const auto& [column, copy] : copies_) {
    std::memcpy(column->Write(0, column->size_before_), copy->data_, column->size_before_);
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
