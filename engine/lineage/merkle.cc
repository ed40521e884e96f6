#include "engine/lineage/merkle.h"

#include <algorithm>

#include "engine/base/sorted.h"

namespace phasor {
namespace {

class GroupHasher {
 public:
  explicit GroupHasher(std::span<MerkleNode> members)
      : members_(members), digests_(members.size()), place_(members.size(), kNoParent) {}

  std::vector<Digest> Run() {
    LocalGraph graph;
    for (const MerkleNode& member : members_) {
      graph.AddVertex();
      for (const MerkleInput& merkle_input : member.merkle_inputs)
        graph.AddParent(merkle_input.member);
    }
    graph.ForEachComponent([&](std::span<const std::uint32_t> component, bool cyclic) {
      cyclic ? HashLoop(component) : Hash(component.front());
    });
    return std::move(digests_);
  }

 private:
  bool Lags(const MerkleInput& merkle_input) const {
    return merkle_input.closes_loop && merkle_input.member != kNoParent &&
           place_[merkle_input.member] != kNoParent;
  }

  void Hash(std::uint32_t member) {
    for (MerkleInput& merkle_input : members_[member].merkle_inputs) {
      if (merkle_input.member == kNoParent) continue;
      merkle_input.digest = Lags(merkle_input) ? last_round_[place_[merkle_input.member]]
                                               : digests_[merkle_input.member];
    }
    digests_[member] = hasher_.Hash(members_[member]);
  }

  /// Sorts a loop's members along the edges that do not close it. If those form a cycle too, as
  /// they may in a function that TensorFlow would refuse, they are treated as closing it.
  std::vector<std::uint32_t> Sort(std::span<const std::uint32_t> loop) {
    LocalGraph forward;
    for (const std::uint32_t member : loop) {
      forward.AddVertex();
      for (const MerkleInput& merkle_input : members_[member].merkle_inputs) {
        if (merkle_input.member != kNoParent && !Lags(merkle_input)) {
          forward.AddParent(place_[merkle_input.member]);
        }
      }
    }
    std::vector<std::uint32_t> sorted;
    forward.ForEachComponent([&](std::span<const std::uint32_t> places, bool cyclic) {
      for (const std::uint32_t place : places) {
        sorted.push_back(loop[place]);
        for (MerkleInput& merkle_input : members_[loop[place]].merkle_inputs) {
          merkle_input.closes_loop |= cyclic;
        }
      }
    });
    return sorted;
  }

  /// Each member's hash before and after the last round, as a sorted set.
  std::vector<std::pair<Digest, Digest>> Classes(std::span<const std::uint32_t> loop) const {
    std::vector<std::pair<Digest, Digest>> classes;
    classes.reserve(loop.size());
    for (std::size_t i = 0; i < loop.size(); ++i) {
      classes.emplace_back(last_round_[i], digests_[loop[i]]);
    }
    SortUnique(classes);
    return classes;
  }

  // Refines the members' hashes until a round splits no class. The classes then describe the whole
  // loop, and go into each hash: the rounds alone reach only a fixed way back.
  void HashLoop(std::span<const std::uint32_t> loop) {
    for (std::uint32_t i = 0; i < loop.size(); ++i) place_[loop[i]] = i;
    const std::vector<std::uint32_t> sorted = Sort(loop);
    last_round_.assign(loop.size(), {});
    std::vector<std::pair<Digest, Digest>> classes;
    for (int round = 0;; ++round) {
      for (const std::uint32_t member : sorted) Hash(member);
      const std::size_t count_before = classes.size();
      classes = Classes(loop);
      if (classes.size() == count_before || round > kMostRounds) break;
      for (std::size_t i = 0; i < loop.size(); ++i) {
        last_round_[i] = digests_[loop[i]];
        if (round < kMostRounds) continue;
        last_round_[i] = Hasher("named").Add(last_round_[i]).Text(members_[loop[i]].name).Finish();
      }
    }
    Hasher hasher("loop");
    for (const auto& [before, after] : classes) hasher.Add(before).Add(after);
    const Digest whole = hasher.Finish();
    for (const std::uint32_t member : loop) {
      digests_[member] = hasher.Add(whole).Add(digests_[member]).Finish();
      place_[member] = kNoParent;
    }
  }

  std::span<MerkleNode> members_;
  std::vector<Digest> digests_;
  /// Each member's index within the loop being hashed.
  std::vector<std::uint32_t> place_;
  std::vector<Digest> last_round_;
  MerkleHasher hasher_;
};

}  // namespace

Digest MerkleHasher::Hash(const MerkleNode& merkle_node) {
  parts_.assign(1, {merkle_node.own, 0});
  unordered_.clear();
  for (const MerkleInput& merkle_input : merkle_node.merkle_inputs) {
    (merkle_input.ordered ? parts_ : unordered_)
        .push_back({merkle_input.digest, merkle_input.port});
  }
  parts_.front().port = static_cast<std::int64_t>(parts_.size());
  std::ranges::sort(unordered_);
  parts_.insert(parts_.end(), unordered_.begin(), std::ranges::unique(unordered_).begin());
  return Digest::Of(BytesOfAll<Part>(parts_));
}

std::vector<Digest> HashTogether(std::span<MerkleNode> members) {
  return GroupHasher(members).Run();
}

}  // namespace phasor
