#include "engine/base/hash_index.h"

#include <algorithm>
#include <new>
#include <utility>

namespace phasor {
namespace {

constexpr std::size_t kSmallestTable = 16;
/// Enough to empty the old table long before the new one, twice its size, is full.
constexpr std::size_t kDrainedPerInsert = 16;

bool IsCrowded(std::size_t count, std::size_t size) { return count * 4 >= size * 3; }

}  // namespace

// calloc maps a large table without touching it, so its cost is spread over the first inserts.
RawHashIndex::Table::Table(std::size_t size)
    : slots_(static_cast<Slot*>(std::calloc(size, sizeof(Slot)))), size_(size) {
  if (!slots_) throw std::bad_alloc();
  PreferHugePages(slots(), size * sizeof(Slot));
}

void RawHashIndex::Table::Add(Slot slot) const {
  std::size_t at = Home(slot.hash);
  while (slots()[at].id != kEmpty) at = After(at);
  slots()[at] = slot;
}

// Closes the hole by moving later entries of the probe sequence back, but never to before the slot
// that their hash gives.
void RawHashIndex::Table::Remove(const Slot* slot) const {
  std::size_t hole = slot - slots();
  const auto distance = [&](std::size_t from, std::size_t to) {
    return to >= from ? to - from : to + size_ - from;
  };
  for (std::size_t at = After(hole); slots()[at].id != kEmpty; at = After(at)) {
    if (distance(Home(slots()[at].hash), at) < distance(hole, at)) continue;
    slots()[hole] = slots()[at];
    hole = at;
  }
  slots()[hole] = {};
}

void RawHashIndex::BeginGrowth(std::size_t size) {
  Table larger(std::max(size, kSmallestTable));
  Drain(old_.size());
  old_ = std::exchange(table_, std::move(larger));
  drained_ = 0;
}

void RawHashIndex::Drain(std::size_t slots) {
  if (old_.size() == 0) return;
  for (const std::size_t end = std::min(drained_ + slots, old_.size()); drained_ < end;
       ++drained_) {
    Slot& slot = old_.slots()[drained_];
    if (slot.id == kEmpty || slot.id == kGone) continue;
    table_.Add(slot);
    slot.id = kGone;
  }
  if (drained_ == old_.size()) old_ = {};
}

void RawHashIndex::Reserve(std::size_t count) {
  if (!IsCrowded(count, table_.size())) return;
  BeginGrowth(2 * count);
  Drain(old_.size());
}

void RawHashIndex::Insert(std::uint32_t hash, std::uint32_t id) {
  if (IsCrowded(count_, table_.size())) BeginGrowth(2 * table_.size());
  Drain(kDrainedPerInsert);
  table_.Add({hash, id});
  ++count_;
}

void RawHashIndex::Erase(std::uint32_t hash, std::uint32_t id) {
  const auto is_it = [id](std::uint32_t other) { return other == id; };
  if (const Slot* slot = table_.Find(hash, is_it)) {
    table_.Remove(slot);
  } else {
    old_.Find(hash, is_it)->id = kGone;
  }
  --count_;
}

}  // namespace phasor
