// Finds ids by the hash of keys that are stored elsewhere.
#pragma once

#include <array>
#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>

namespace phasor {

/// Split into shards, so that growing rehashes a small part and never stalls an edit.
template <typename Id>
class HashIndex {
 public:
  /// The id with this hash for which `matches(id)` holds, else Id{}.
  template <typename Matches>
  Id Find(std::uint64_t hash, const Matches& matches) const {
    const Shard& shard = shards_[hash >> kShardShift];
    const auto found = shard.find(Probe<Matches>{static_cast<std::uint32_t>(hash), matches});
    return found == shard.end() ? Id{} : found->id;
  }

  void Insert(std::uint64_t hash, Id id) { shards_[hash >> kShardShift].insert(At(hash, id)); }
  void Erase(std::uint64_t hash, Id id) { shards_[hash >> kShardShift].erase(At(hash, id)); }
  void Clear() { shards_ = {}; }

  void Reserve(std::size_t count) {
    for (Shard& shard : shards_) shard.reserve(count / shards_.size());
  }

 private:
  static constexpr int kShardShift = 58;

  struct Slot {
    std::uint32_t hash;
    Id id;
  };
  template <typename Matches>
  struct Probe {
    std::uint32_t hash;
    const Matches& matches;
  };
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(const auto& key) const { return key.hash; }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(const Slot& a, const Slot& b) const { return a.id == b.id; }
    template <typename Matches>
    bool operator()(const Probe<Matches>& probe, const Slot& slot) const {
      return probe.hash == slot.hash && probe.matches(slot.id);
    }
  };
  using Shard = boost::unordered_flat_set<Slot, Hash, Equal>;

  static Slot At(std::uint64_t hash, Id id) { return {static_cast<std::uint32_t>(hash), id}; }

  std::array<Shard, std::size_t{1} << (64 - kShardShift)> shards_;
};

}  // namespace phasor
