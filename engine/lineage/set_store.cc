#include "engine/lineage/set_store.h"

#include <bit>

#include "engine/base/digest.h"
#include "engine/base/sorted.h"

namespace phasor {

SetId SetStore::Intern(const Trie& trie) {
  const std::uint64_t hash = Hash64(BytesOf(trie));
  SetId id = index_.Find(hash, [&](SetId other) { return tries_[other] == trie; });
  if (id != SetId::kEmpty) return id;
  id = static_cast<SetId>(tries_.size());
  tries_.GrowTo(tries_.size() + 1);
  tries_.Edit(id) = trie;
  index_.Insert(hash, id);
  return id;
}

SetId SetStore::Branch(std::uint32_t prefix, std::uint32_t level, SetId low, SetId high) {
  return Intern(
      {static_cast<std::uint64_t>(high) << 32 | static_cast<std::uint64_t>(low), prefix, level});
}

SetId SetStore::Single(std::uint32_t element) {
  return Intern({std::uint64_t{1} << (element % 64), element / 64, 0});
}

// Recursion is no deeper than an element has bits.
SetId SetStore::Union(SetId a, SetId b) {
  if (a == b || b == SetId::kEmpty) return a;
  if (a == SetId::kEmpty) return b;
  if (tries_[a].level < tries_[b].level) std::swap(a, b);
  const Trie wide = tries_[a];
  const Trie narrow = tries_[b];
  const std::uint32_t levels = wide.level - narrow.level;
  if (narrow.prefix >> levels != wide.prefix) {
    const std::uint32_t start_a = wide.prefix << wide.level;
    const std::uint32_t start_b = narrow.prefix << narrow.level;
    const std::uint32_t level = std::bit_width(start_a ^ start_b);
    if (start_a > start_b) std::swap(a, b);
    return Branch(start_a >> level, level, a, b);
  }
  if (wide.level == 0) return Intern({wide.content | narrow.content, wide.prefix, 0});
  std::array<SetId, 2> added = {narrow.half(0), narrow.half(1)};
  if (levels > 0) {
    added = {};
    added[(narrow.prefix >> (levels - 1)) & 1] = b;
  }
  const SetId low = Union(wide.half(0), added[0]);
  const SetId high = Union(wide.half(1), added[1]);
  if (low == wide.half(0) && high == wide.half(1)) return a;
  return Branch(wide.prefix, wide.level, low, high);
}

SetId SetStore::Substitute(SetId set, std::span<const SetId> images, Substitutions& known) {
  if (set == SetId::kEmpty) return set;
  if (const auto found = known.find(set); found != known.end()) return found->second;
  const Trie trie = tries_[set];
  SetId image = SetId::kEmpty;
  if (trie.level > 0) {
    const SetId low = Substitute(trie.half(0), images, known);
    image = Union(low, Substitute(trie.half(1), images, known));
  }
  for (std::uint64_t bits = trie.level > 0 ? 0 : trie.content; bits != 0; bits &= bits - 1) {
    const std::size_t element = trie.prefix * 64 + std::countr_zero(bits);
    if (element < images.size()) image = Union(image, images[element]);
  }
  known.emplace(set, image);
  return image;
}

std::vector<std::uint32_t> SetStore::Elements(SetId set, std::size_t most) const {
  std::vector<std::uint32_t> elements;
  for (std::vector<SetId> stack = {set}; !stack.empty() && elements.size() < most;) {
    const Trie& trie = tries_[stack.back()];
    stack.pop_back();
    if (trie.level > 0) {
      stack.insert(stack.end(), {trie.half(1), trie.half(0)});
      continue;
    }
    for (std::uint64_t bits = trie.content; bits != 0 && elements.size() < most; bits &= bits - 1) {
      elements.push_back(trie.prefix * 64 + std::countr_zero(bits));
    }
  }
  return elements;
}

std::vector<std::uint64_t> SetStore::LowestRanks(SetId set, Ranking& ranking) const {
  if (const auto found = ranking.known.find(set); found != ranking.known.end())
    return found->second;
  std::vector<std::uint64_t> ranks;
  if (const Trie& trie = tries_[set]; trie.level > 0) {
    std::ranges::set_union(LowestRanks(trie.half(0), ranking), LowestRanks(trie.half(1), ranking),
                           std::back_inserter(ranks));
  } else {
    std::ranges::transform(Elements(set), std::back_inserter(ranks), std::ref(ranking.rank));
    SortUnique(ranks);
  }
  ranks.resize(std::min(ranks.size(), ranking.most));
  ranking.known.emplace(set, ranks);
  return ranks;
}

void SetStore::Clear() {
  tries_.Clear();
  tries_.GrowTo(1);
  index_.Clear();
}

bool SetStore::Restore(SnapshotReader& reader, Section section) {
  if (!tries_.Restore(reader, section)) {
    Clear();
    return false;
  }
  for (std::uint32_t i = 1; i < tries_.size(); ++i) {
    index_.Insert(Hash64(BytesOf(tries_[SetId{i}])), SetId{i});
  }
  return true;
}

}  // namespace phasor
