// Sets of vertices that share structure, so that a set for each node of a wide graph stays small.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "engine/base/column.h"
#include "engine/base/hash_index.h"

namespace phasor {

/// Equal sets have equal ids.
enum class SetId : std::uint32_t { kEmpty };

/// Hash-consed Patricia tries with 64-bit leaves. Adding one element to a set costs O(log n) time
/// and space. Nothing is freed until Clear().
class SetStore {
 public:
  SetId Single(std::uint32_t element);
  SetId Union(SetId a, SetId b);
  /// The union of `images[e]` for each element e that has one. `known` holds the results for parts
  /// of sets, which later calls with the same images reuse.
  using Substitutions = boost::unordered_flat_map<SetId, SetId>;
  SetId Substitute(SetId set, std::span<const SetId> images, Substitutions& known);
  /// The set's `most` lowest elements, in rising order.
  std::vector<std::uint32_t> Elements(SetId set, std::size_t most = SIZE_MAX) const;

  struct Ranking {
    std::function<std::uint64_t(std::uint32_t element)> rank;
    std::size_t most = 0;
    /// The results for parts of sets, which later calls reuse.
    boost::unordered_flat_map<SetId, std::vector<std::uint64_t>> known;
  };
  /// The `most` lowest ranks that the elements have, in rising order and without repeats.
  std::vector<std::uint64_t> LowestRanks(SetId set, Ranking& ranking) const;

  /// How many trie nodes it holds.
  std::size_t size() const { return tries_.size(); }
  std::size_t bytes() const { return tries_.bytes(); }
  void Clear();
  void Save(SnapshotWriter& writer, Section section) const { tries_.Save(writer, section); }
  /// False, leaving it empty, if the section cannot be read.
  [[nodiscard]] bool Restore(SnapshotReader& reader, Section section);

 private:
  /// Holds elements e with (e / 64) >> level == prefix.
  struct Trie {
    /// At level 0 a bit for each element; above, the ids of the two halves.
    std::uint64_t content;
    std::uint32_t prefix;
    std::uint32_t level;

    SetId half(int side) const { return static_cast<SetId>(content >> (32 * side)); }
    bool operator==(const Trie&) const = default;
  };

  SetId Intern(const Trie& trie);
  SetId Branch(std::uint32_t prefix, std::uint32_t level, SetId low, SetId high);

  Column<Trie, SetId> tries_{nullptr, 1};
  HashIndex<SetId> index_;
};

}  // namespace phasor
