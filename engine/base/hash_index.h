// Finds ids by the hash of keys that are stored elsewhere.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>

#include "engine/base/memory.h"

namespace phasor {

/// Open addressing with linear probing. Unlike a library's table it can prefetch, which halves the
/// time to load a large graph, and it grows a few slots at a time, so that no edit stalls.
class RawHashIndex {
 public:
  void Clear() { *this = {}; }
  /// Makes room for this many entries at once.
  void Reserve(std::size_t count);
  void Prefetch(std::uint32_t hash) const { PrefetchLine(table_.slots() + table_.Home(hash)); }

 protected:
  template <typename Matches>
  std::uint32_t Find(std::uint32_t hash, const Matches& matches) const {
    const Slot* slot = table_.Find(hash, matches);
    if (slot == nullptr && old_.size() != 0) slot = old_.Find(hash, matches);
    return slot == nullptr ? kEmpty : slot->id;
  }
  void Insert(std::uint32_t hash, std::uint32_t id);
  void Erase(std::uint32_t hash, std::uint32_t id);

 private:
  static constexpr std::uint32_t kEmpty = 0;
  /// A tombstone. Only the old table has them, to keep its probe sequences whole while it drains.
  static constexpr std::uint32_t kGone = ~0U;

  struct Slot {
    std::uint32_t hash;
    std::uint32_t id;
  };

  class Table {
   public:
    Table() : size_(0) {}
    explicit Table(std::size_t size);

    std::size_t size() const { return size_; }
    Slot* slots() const { return slots_.get(); }
    std::size_t Home(std::uint32_t hash) const { return hash * size_ >> 32; }
    std::size_t After(std::size_t at) const { return at + 1 == size_ ? 0 : at + 1; }

    template <typename Matches>
    Slot* Find(std::uint32_t hash, const Matches& matches) const {
      for (std::size_t at = Home(hash); size_ != 0 && slots()[at].id != kEmpty; at = After(at)) {
        Slot& slot = slots()[at];
        if (slot.hash == hash && slot.id != kGone && matches(slot.id)) return &slot;
      }
      return nullptr;
    }
    void Add(Slot slot) const;
    void Remove(const Slot* slot) const;

   private:
    struct Free {
      void operator()(Slot* slots) const { std::free(slots); }
    };
    std::unique_ptr<Slot, Free> slots_;
    std::size_t size_;
  };

  void BeginGrowth(std::size_t size);
  void Drain(std::size_t slots);

  Table table_;
  Table old_;
  std::size_t drained_ = 0;
  std::size_t count_ = 0;
};

/// Id{} stands for none, and cannot be stored.
template <typename Id>
class HashIndex : public RawHashIndex {
 public:
  /// The id with this hash for which `matches(id)` holds.
  template <typename Matches>
  Id Find(std::uint32_t hash, const Matches& matches) const {
    return Id{RawHashIndex::Find(hash, [&](std::uint32_t id) { return matches(Id{id}); })};
  }
  void Insert(std::uint32_t hash, Id id) {
    RawHashIndex::Insert(hash, static_cast<std::uint32_t>(id));
  }
  void Erase(std::uint32_t hash, Id id) {
    RawHashIndex::Erase(hash, static_cast<std::uint32_t>(id));
  }
};

}  // namespace phasor
