// Variable-length runs inside one column, with freed runs reused by size class.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>

#include "engine/base/column.h"
#include "engine/base/error.h"

namespace phasor {

/// Long runs are rounded up to kPrecision significant bits: more bits waste less space, and fewer
/// let a run grow for longer in place. Offset 0 is the empty run.
template <typename T, int kPrecision>
class Arena {
 public:
  explicit Arena(Journal& journal) : items_(&journal, 1), free_(&journal, kClasses) {}

  static constexpr std::uint32_t Capacity(std::uint32_t count) {
    if (count <= kExact) return count;
    const int shift = std::bit_width(count) - kPrecision;
    return (((count - 1) >> shift) + 1) << shift;
  }

  std::uint32_t Allocate(std::uint32_t count) {
    if (count == 0) return 0;
    const std::size_t size_class = ClassOf(count);
    if (const std::uint32_t offset = free_[size_class]; offset != 0) {
      std::memcpy(&free_.Edit(size_class), &items_[offset], sizeof(offset));
      return offset;
    }
    const std::size_t offset = items_.size();
    if (offset + Capacity(count) > std::numeric_limits<std::uint32_t>::max()) {
      Refuse(ErrorKind::kTooLarge, "the graph has outgrown its address space; split it");
    }
    items_.GrowTo(offset + Capacity(count));
    return offset;
  }

  /// Overwrites the first four bytes of the run.
  void Free(std::uint32_t offset, std::uint32_t count) {
    if (count == 0) return;
    std::uint32_t& head = free_.Edit(ClassOf(count));
    std::memcpy(static_cast<void*>(&items_.Edit(offset)), &head, sizeof(head));
    head = offset;
  }

  const Column<T>& items() const { return items_; }
  Column<T>& items() { return items_; }

  void Save(SnapshotWriter& writer, Section section) const {
    items_.Save(writer, section);
    free_.Save(writer, {FreeName(section), section.version});
  }
  void Restore(SnapshotReader& reader, Section section) {
    RestoreOrRefuse(items_, reader, section);
    RestoreOrRefuse(free_, reader, {FreeName(section), section.version});
  }

 private:
  static constexpr std::uint32_t kExact = 32;
  static constexpr std::size_t kClasses = kExact + (std::size_t{32} << kPrecision);

  static std::size_t ClassOf(std::uint32_t count) {
    const std::uint32_t capacity = Capacity(count);
    if (capacity <= kExact) return capacity;
    const int shift = std::bit_width(capacity) - kPrecision;
    return kExact + (static_cast<std::size_t>(shift) << kPrecision) + (capacity >> shift);
  }
  static std::string FreeName(Section section) { return std::string(section.name) + ".free"; }

  Column<T> items_;
  Column<std::uint32_t> free_;
};

class TextArena : public Arena<std::uint64_t, 5> {
 public:
  using Arena::Arena;

  /// Stores `head` followed by `tail`, neither of which may lie in this arena.
  std::uint32_t Add(std::string_view head, std::string_view tail = {}) {
    const std::uint32_t words = Words(head.size() + tail.size());
    const std::uint32_t offset = Allocate(words);
    char* text = reinterpret_cast<char*>(items().Edit(offset, words).data());
    tail.copy(text + head.copy(text, head.size()), tail.size());
    return offset;
  }
  void Remove(std::uint32_t offset, std::size_t size) { Free(offset, Words(size)); }
  std::string_view Text(std::uint32_t offset, std::size_t size) const {
    return {reinterpret_cast<const char*>(&items()[offset]), size};
  }

 private:
  static std::uint32_t Words(std::size_t size) { return (size + 7) / 8; }
};

}  // namespace phasor
