#include "engine/order/sequence.h"

#include <algorithm>
#include <utility>

namespace phasor {
namespace {

constexpr int kLabelBits = 63;
constexpr std::uint64_t kEnd = std::uint64_t{1} << kLabelBits;
/// A range of 2^i labels is sparse enough with kDensity^i members. kDensity^63 exceeds any graph.
constexpr double kDensity = 1.36;

}  // namespace

void Sequence::InsertAfter(VertexId previous, VertexId id) {
  const VertexId next = Next(previous);
  const std::uint64_t low = Label(previous);
  const std::uint64_t gap = (next == VertexId::kNone ? kEnd : Label(next)) - low;
  // Insertions come in runs, and halving the gap each time would use it up after 63. So a run takes
  // small steps.
  const std::uint64_t step =
      std::max<std::uint64_t>(gap >> 16, std::min<std::uint64_t>(gap / 2, 4));
  std::uint64_t label = low + gap / 2;
  if (latest_ != VertexId::kNone && previous == latest_) label = low + step;
  if (latest_ != VertexId::kNone && next == latest_) label = low + gap - step;
  slots_.Edit(id) = {gap < 2 ? low : label, previous, next};
  slots_.Edit(previous).next = id;
  slots_.Edit(next).previous = id;
  latest_ = id;
  if (gap < 2) Spread(id);
}

void Sequence::Spread(VertexId id) {
  VertexId first = id;
  VertexId last = id;
  std::uint64_t count = 1;
  double allowed = 1;
  for (int bits = 1;; ++bits) {
    const std::uint64_t range = Label(id) >> bits;
    const auto inside = [&](VertexId other) {
      return other != VertexId::kNone && Label(other) >> bits == range;
    };
    for (; inside(Previous(first)); ++count) first = Previous(first);
    for (; inside(Next(last)); ++count) last = Next(last);
    allowed *= kDensity;
    if (static_cast<double>(count + 1) > allowed && bits < kLabelBits) continue;
    const std::uint64_t step = (std::uint64_t{1} << bits) / (count + 1);
    for (std::uint64_t i = 1; i <= count; ++i, first = Next(first)) {
      slots_.Edit(first).label = (range << bits) + i * step;
    }
    return;
  }
}

void Sequence::Remove(VertexId id) {
  const Slot slot = std::exchange(slots_.Edit(id), Slot{});
  slots_.Edit(slot.previous).next = slot.next;
  slots_.Edit(slot.next).previous = slot.previous;
}

void Sequence::Assign(std::span<const VertexId> ids) {
  const std::span<Slot> slots = slots_.Edit(VertexId::kNone, slots_.size());
  std::ranges::fill(slots, Slot{});
  // A quarter of the labels is left at each end, where graphs grow most.
  const std::uint64_t step = kEnd / 2 / (ids.size() + 1);
  std::uint64_t label = kEnd / 4;
  VertexId previous = VertexId::kNone;
  for (const VertexId id : ids) {
    slots[static_cast<std::size_t>(id)] = {label += step, previous, VertexId::kNone};
    slots[static_cast<std::size_t>(previous)].next = id;
    previous = id;
  }
  slots.front().previous = previous;
}

}  // namespace phasor
