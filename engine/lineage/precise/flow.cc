#include "engine/lineage/precise/flow.h"

#include <algorithm>

#include "engine/base/digest.h"
#include "engine/graph/vertex.h"

namespace phasor {
namespace {

std::uint64_t HashOf(std::span<const SetId> list) { return Hash64(BytesOfAll(list)); }

}  // namespace

ListId FlowStore::Intern(std::span<const SetId> list) {
  if (list.empty()) return ListId::kNone;
  const std::uint64_t hash = HashOf(list);
  const ListId known =
      index_.Find(hash, [&](ListId other) { return std::ranges::equal((*this)[other], list); });
  if (known != ListId::kNone) return known;
  const std::size_t start = lists_.size();
  lists_.GrowTo(start + 1 + list.size());
  lists_.Edit(start) = static_cast<SetId>(list.size());
  std::ranges::copy(list, lists_.Edit(start + 1, list.size()).begin());
  index_.Insert(hash, static_cast<ListId>(start));
  return static_cast<ListId>(start);
}

std::span<const SetId> FlowStore::operator[](ListId list) const {
  const auto start = static_cast<std::size_t>(list);
  return lists_.Slice(start + 1, static_cast<std::size_t>(lists_[start]));
}

SetId FlowStore::At(const Flow& flow, std::int32_t port) const {
  if (port == kControlPort) return flow.liveness;
  const std::span<const SetId> outputs = (*this)[flow.outputs];
  return port < std::ssize(outputs) ? outputs[port] : flow.whole;
}

void FlowStore::Clear() {
  sets_.Clear();
  lists_.Clear();
  lists_.GrowTo(1);
  index_.Clear();
}

void FlowStore::Save(SnapshotWriter& writer, Section sets, Section lists) const {
  sets_.Save(writer, sets);
  lists_.Save(writer, lists);
}

bool FlowStore::Restore(SnapshotReader& reader, Section sets, Section lists) {
  if (!sets_.Restore(reader, sets) || !lists_.Restore(reader, lists)) {
    Clear();
    return false;
  }
  for (std::size_t start = 1; start < lists_.size();) {
    const std::span<const SetId> list = (*this)[static_cast<ListId>(start)];
    index_.Insert(HashOf(list), static_cast<ListId>(start));
    start += 1 + list.size();
  }
  return true;
}

}  // namespace phasor
