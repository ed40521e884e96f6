// The eager rule: for each vertex, whether it is ready, in which phase it will be, and its errors.
#pragma once

#include <algorithm>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/memo/memo.h"
#include "engine/phases/ledger.h"

namespace phasor {

/// What a walk up from a vertex finds. Packed, so that AllFindings has no padding.
struct [[gnu::packed]] Findings {
  enum Flag : std::uint32_t {
    // Errors come first, in the order of ErrorKind. The lowest one is reported.
    kStrayPlaceholder = 1U << 0,
    kStrayTable = 1U << 1,
    kMissingFunction = 1U << 2,
    kBadInitializer = 1U << 3,
    kInitializerNeedsPlaceholder = 1U << 4,
    kInitializerNeedsTable = 1U << 5,
    kBlocked = 1U << 6,
  };

  /// How many passes over the data must come first, counting from the start.
  std::uint32_t passes : 25 = 0;
  std::uint32_t flags : 7 = 0;

  bool ready() const { return flags == 0; }
  bool has_error() const { return (flags & ~kBlocked) != 0; }
  ErrorKind error() const { return static_cast<ErrorKind>(std::countr_zero(flags + 0U)); }
  void Join(Findings other) {
    passes = std::max<std::uint32_t>(passes, other.passes);
    flags |= other.flags;
  }
  bool operator==(const Findings&) const = default;
};

/// A target's walk stops at inputs, replacements and tables. An initializer's stops only at
/// replacements, so each vertex has findings for both.
enum class WalkKind : std::uint8_t { kTarget, kInitializer };

struct AllFindings {
  /// What the key of a replacement below the vertex would cover.
  enum Upstream : std::uint8_t {
    /// An unreplaced replacement, with no replacement in between.
    kUnreplaced = 1,
    /// A result that is newer than every forced result.
    kNewerResult = 2,
  };

  Findings target;
  Findings initializer;
  std::uint8_t upstream = 0;

  Findings operator[](WalkKind walk) const {
    return walk == WalkKind::kTarget ? target : initializer;
  }
  /// Merges `other` in. Returns true if that changed anything.
  bool Join(AllFindings other) {
    const AllFindings before = *this;
    target.Join(other.target);
    initializer.Join(other.initializer);
    upstream |= other.upstream;
    return *this != before;
  }
  bool operator==(const AllFindings&) const = default;
};

class Readiness : public Memo<AllFindings> {
 public:
  Readiness(AnalysisContext context, Ledger& ledger, ChangeFeed& feed);

  Findings Of(VertexId id, WalkKind walk = WalkKind::kTarget) { return Get(id)[walk]; }
  /// The findings of a replacement's needs. The replacement can run when they are ready.
  Findings OfNeeds(VertexId replacement);
  /// False if the ledger surely has no result under the replacement's key. It computes no key,
  /// and must follow Propagate().
  bool MayHaveResult(VertexId replacement) const;

  /// The kind of walk that continues from the edge's reader to its parent. Returns nullopt if
  /// `walk` does not follow the edge.
  std::optional<WalkKind> Step(const Edge& edge, WalkKind walk) const;
  /// The flags that arise at the vertex itself.
  std::uint32_t OwnFlags(VertexId id) const;

 private:
  AllFindings Compute(VertexId id) override;
  /// The vertex's own flags, joined with the findings of its parents outside `skipped_loop`.
  AllFindings Gather(VertexId id, VertexId skipped_loop = VertexId::kNone) const;
  /// What the reader takes over from the edge's parent.
  AllFindings Through(const Edge& edge) const;
  AllFindings OwnFindings(VertexId id) const;
  bool Reads(const Edge& edge) const override;
  void OnInvalidated(VertexId id) override;
  void OnChanged(VertexId id) override { feed_.Add(id); }

  // readiness_witnesses.cc
  void ComputeLoop(std::span<const VertexId> members) override;
  bool IsLoopValueUnchanged(VertexId member) override;
  bool IsReaderValueUnchanged(const Edge& edge) override;
  std::vector<std::uint32_t> ChooseWitnessSlots(VertexId node) const;

  Ledger& ledger_;
  ChangeFeed& feed_;
  /// For each loop whose members all have the same findings, its witnesses: a few members that
  /// together account for those findings. They are only hints, and are checked at each use.
  boost::unordered_flat_map<VertexId, boost::container::small_vector<VertexId, 2>> witnesses_;
  /// The witnesses of a node with many edges: the slots of a few that account for all its findings.
  boost::unordered_flat_map<VertexId, std::vector<std::uint32_t>> witness_slots_;
};

/// The flag that a stray op of this class raises, or 0.
std::uint32_t StrayFlag(tf::OpClass op_class);

}  // namespace phasor
