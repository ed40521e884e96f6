// Merkle hashing of a graph that may have cycles.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "engine/base/components.h"
#include "engine/base/digest.h"

namespace phasor {

/// A change needs a round for each back edge that it crosses; real loops need a handful.
inline constexpr int kMostRounds = 64;

struct MerkleInput {
  /// The parent's hash, unless it is a `member`.
  Digest digest;
  std::int32_t port = 0;
  /// Ordered inputs count by position; the others as a set.
  bool ordered = true;
  /// In HashTogether(), the parent's index.
  std::uint32_t member = kNoParent;
  /// True for a back edge. Which edges these are must not depend on names or on order.
  bool closes_loop = false;
};

struct MerkleNode {
  /// A hash of everything except the parents.
  Digest own;
  std::vector<MerkleInput> merkle_inputs;
  /// Counts only as a last resort, in a loop that would take too many rounds to tell apart.
  std::string_view name;
};

/// Reuses its buffers from one node to the next.
class MerkleHasher {
 public:
  Digest Hash(const MerkleNode& merkle_node);

 private:
  struct Part {
    Digest digest;
    std::int64_t port;
    auto operator<=>(const Part&) const = default;
  };
  std::vector<Part> parts_;
  std::vector<Part> unordered_;
};

/// The hash of each member, whose inputs may be other members. Two members of loops get equal
/// hashes only if no unrolling tells them apart.
std::vector<Digest> HashTogether(std::span<MerkleNode> members);

}  // namespace phasor
