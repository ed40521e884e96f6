// The lazy memo of sound fingerprints, and the keys under which replacements' results are stored.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/lineage/function_digest.h"
#include "engine/lineage/merkle.h"
#include "engine/lineage/op_digest.h"
#include "engine/memo/memo.h"
#include "engine/phases/ledger.h"

namespace phasor {

struct Lineage {
  enum Trait : std::uint32_t {
    /// An unreplaced replacement lies above, with no replacement in between.
    kWaits = 1,
    // For functions; see FunctionDigest.
    kHasIdentity = 2,
    kStateful = 4,
    /// A fed node that has inputs lies above, with no replacement in between.
    kFeedHasInputs = 8,
  };

  /// A hash of how the vertex is computed. For a node, it does not include an output port.
  Digest fingerprint;
  /// A hash of the keys and values of the replacements upstream; zero if there are none.
  Digest upstream;
  std::uint32_t traits = 0;
  /// For a function, a hash of its signature. Callers refer to its results by name, so renaming a
  /// result must make them recompute.
  std::uint32_t signature = 0;
};

/// Whether an edge counts by its position among its reader's, and not as one of a set.
inline bool IsOrdered(const Edge& edge) {
  return edge.kind != EdgeKind::kControl && edge.kind != EdgeKind::kRole;
}

/// Which output of its parent an edge reads. A feed or a replacement has only one.
std::int32_t PortOf(const Graph& graph, const Edge& edge);

class Alternatives;
class LoadEffects;

class Fingerprints : public Memo<Lineage> {
 public:
  Fingerprints(AnalysisContext context, Ledger& ledger);
  ~Fingerprints() override;

  /// The fingerprint of a tensor, or with kControlPort of a node.
  Digest Of(Endpoint endpoint);
  /// The fingerprint of an input or output. For a single component, it is that tensor's.
  Digest Of(std::span<const Endpoint> components);
  /// Changes with the replacement's fingerprint, and with the value of any replacement upstream.
  Digest KeyOf(VertexId replacement);
  /// False if the replacement's needs surely wait for nothing.
  bool MayWait(VertexId replacement) { return InheritedTraits(replacement) != 0; }
  /// True if one of the nearest replacements that its key covers is unreplaced.
  bool KeyWaits(VertexId replacement) {
    return (InheritedTraits(replacement) & Lineage::kWaits) != 0;
  }
  /// Records that a replacement whose key is out of date has no result, without computing the key.
  void DropKey(VertexId replacement);

  using Names = IdentityNames;
  /// The part of a fingerprint that comes from the vertex itself; the rest comes from the edges
  /// that Reads() accepts. Call Get() first. With Names::kCount it includes what loading the model
  /// does to the vertex; see load_effects.h.
  Digest OwnDigest(VertexId id, Names names);
  /// As OwnDigest(), without load effects. `nameless` also leaves out a node's shared name.
  Digest DigestAsWritten(VertexId id, Names names, bool nameless);
  /// The fingerprint of a function. Names inside its callees count, whatever `names` is.
  Digest OfFunction(VertexId function, Names names);
  /// Whether running the node may matter though nothing reads it.
  bool IsStateful(VertexId node);
  /// Valid until the graph is next changed or checked.
  const LoadEffects& Effects();
  bool Reads(const Edge& edge) const override { return CountsInKeys(graph_, edge); }

  using Memo::Invalidate;
  void Invalidate(const Changes& changes) override;
  void Restore(SnapshotReader& reader) override;
  void CheckInvariants() override;

 private:
  struct CachedOp {
    std::uint64_t stamp;
    OpDigest op;
  };

  Lineage Compute(VertexId id) override;
  void ComputeLoop(std::span<const VertexId> members) override;
  void ComputeRecursion(std::span<const VertexId> functions);
  void OnInvalidated(VertexId id) override;
  bool NeedsEveryInvalidation() const override {
    return graph_.Count(VertexKind::kReplacement) > 0;
  }

  OpDigest OpOf(VertexId node);
  void Describe(VertexId id, MerkleNode& merkle_node);
  Digest OwnOfNode(VertexId node, Names names, bool nameless);
  Digest OwnOfFeed(VertexId feed);
  Digest OwnOfReplacement(VertexId replacement, Names names) const;
  /// The callees' values must be set.
  Lineage FunctionLineage(VertexId function, Names names = Names::kCount);
  /// False if LoadEffects::Of() is sure to be zero for the vertex.
  bool MayBeAffectedByLoading(VertexId id);
  void FollowEnvelope();
  void ForgetEffects();
  /// The `upstream` and traits that these vertices inherit from their parents.
  Lineage Inherit(std::span<const VertexId> ids);
  std::uint32_t InheritedTraits(VertexId replacement);
  Digest Key(VertexId replacement, const Digest& fingerprint);

  Ledger& ledger_;
  std::unique_ptr<Alternatives> alternatives_;
  /// Made when a value first needs it.
  std::unique_ptr<LoadEffects> effects_;
  /// Whether values were restored from a snapshot, and if so whether they may depend on load
  /// effects, which `effects_` then does not hold.
  enum class Restored : std::uint8_t { kNothing, kWithoutEffects, kWithEffects };
  Restored restored_ = Restored::kNothing;
  std::uint64_t envelope_stamp_ = 0;
  Digest unknown_fields_;
  Column<CachedOp, DefinitionId> ops_;
  MerkleNode merkle_node_;
  MerkleHasher hasher_;
  std::vector<Digest> upstreams_;
};

}  // namespace phasor
