// The lazy rule behind sound fingerprints, and the keys that replacements are remembered by.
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

  /// How it is computed. For a node, this is before its outputs are told apart.
  Digest fingerprint;
  /// The keys and values of the replacements above; zero if there are none.
  Digest upstream;
  std::uint32_t traits = 0;
  /// For a function, a hash of its signature. Bodies that call it name its results, so they are
  /// looked at again when those are renamed.
  std::uint32_t signature = 0;
};

/// Whether an edge counts by its position among its reader's, and not as one of a set.
inline bool IsOrdered(const Edge& edge) {
  return edge.kind != EdgeKind::kControl && edge.kind != EdgeKind::kRole;
}

/// Which output of its parent an edge reads. A feed or a replacement has only one.
std::int32_t PortOf(const Graph& graph, const Edge& edge);

class LoadEffects;

class Fingerprints : public Memo<Lineage> {
 public:
  Fingerprints(AnalysisContext context, Ledger& ledger);
  ~Fingerprints() override;

  /// Of a tensor, or with kControlPort of a node.
  Digest Of(Endpoint endpoint);
  /// Of the components of an input or output. One alone is the same as above.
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
  /// What a vertex's fingerprint takes from the vertex itself, once Get() has made that up to date.
  /// The rest comes from the edges that Reads() accepts.
  /// With the names goes what loading the model does to the vertex; see load_effects.h.
  Digest OwnDigest(VertexId id, Names names);
  /// The same from the graph and signature alone. `nameless` leaves out a node's shared name too.
  Digest DigestAsWritten(VertexId id, Names names, bool nameless);
  /// The fingerprint of a function. Its callees' names count either way.
  Digest OfFunction(VertexId function, Names names);
  /// Whether running the node may matter though nothing reads it.
  bool IsStateful(VertexId node);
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
  bool AlwaysListens() const override { return graph_.Count(VertexKind::kReplacement) > 0; }

  OpDigest OpOf(VertexId node);
  void Describe(VertexId id, Recipe& recipe);
  Digest OwnOfNode(VertexId node, Names names, bool nameless);
  Digest OwnOfFeed(VertexId feed);
  Digest OwnOfReplacement(VertexId replacement, Names names) const;
  /// The callees' values must be set.
  Lineage FunctionLineage(VertexId function, Names names = Names::kCount) const;
  /// False if LoadEffects can have nothing to say about the vertex.
  bool MayBeAffectedByLoading(VertexId id);
  const LoadEffects& Effects();
  void FollowEnvelope();
  void ForgetEffects();
  /// The `upstream` and traits that these vertices inherit from their parents.
  Lineage Inherit(std::span<const VertexId> ids);
  std::uint32_t InheritedTraits(VertexId replacement);
  Digest Key(VertexId replacement, const Digest& fingerprint);

  Ledger& ledger_;
  /// Made when a value first needs it.
  std::unique_ptr<LoadEffects> effects_;
  /// Restored values rest on effects that `effects_` does not hold, unless the file can have none.
  enum class Restored : std::uint8_t { kNothing, kWithoutEffects, kWithEffects };
  Restored restored_ = Restored::kNothing;
  std::uint64_t envelope_stamp_ = 0;
  Digest unknown_fields_;
  Column<CachedOp, DefinitionId> ops_;
  Recipe recipe_;
  RecipeHasher hasher_;
  std::vector<Digest> upstreams_;
};

}  // namespace phasor
