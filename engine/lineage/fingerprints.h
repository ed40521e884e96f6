// The lazy rule behind sound fingerprints, and the keys that replacements are remembered by.
#pragma once

#include <span>
#include <vector>

#include "engine/lineage/merkle.h"
#include "engine/lineage/op_digest.h"
#include "engine/memo/memo.h"
#include "engine/phases/ledger.h"

namespace phasor {

struct Lineage {
  enum Trait : std::uint64_t {
    /// An unreplaced replacement lies above, with no replacement in between.
    kWaits = 1,
    // For functions; see FunctionDigest.
    kHasIdentity = 2,
    kStateful = 4,
  };

  /// How it is computed. For a node, this is before its outputs are told apart.
  Digest fingerprint;
  /// The keys and values of the replacements above; zero if there are none.
  Digest upstream;
  std::uint64_t traits = 0;
};

class Fingerprints : public Memo<Lineage> {
 public:
  Fingerprints(AnalysisContext context, Ledger& ledger);

  /// Of a tensor, or with kControlPort of a node.
  Digest Of(Endpoint endpoint);
  /// Of the components of an input or output. One alone is the same as above.
  Digest Of(std::span<const Endpoint> components);
  /// Changes with the replacement's fingerprint, and with the value of any replacement upstream.
  Digest KeyOf(VertexId replacement);
  /// False if the replacement's needs surely wait for nothing.
  bool MayWait(VertexId replacement);

  /// What goes into a vertex's fingerprint, once Get() has made that up to date. There is an
  /// ingredient for each of its edges that Reads() accepts, in order.
  void Describe(VertexId id, Recipe& recipe);
  bool Reads(const Edge& edge) const override;

  using Memo::Invalidate;
  void Invalidate(const Changes& changes) override;
  void Restore(SnapshotReader& reader) override;

 private:
  struct CachedOp {
    std::uint64_t stamp;
    OpDigest op;
  };

  Lineage Compute(VertexId id) override;
  void ComputeLoop(std::span<const VertexId> members) override;
  void OnInvalidated(VertexId id) override;

  OpDigest OpOf(VertexId node);
  Digest OwnDigest(VertexId id);
  Digest OwnOfNode(VertexId node);
  Digest OwnOfFeed(VertexId feed);
  Digest OwnOfReplacement(VertexId replacement) const;
  /// The callees' values must be set.
  Lineage OfFunction(VertexId function) const;
  /// The `upstream` and kWaits that these vertices inherit from their parents.
  Lineage Inherit(std::span<const VertexId> ids);
  Digest Key(VertexId replacement, const Digest& fingerprint);

  Ledger& ledger_;
  Column<CachedOp, DefinitionId> ops_;
  Recipe recipe_;
  RecipeHasher hasher_;
  std::vector<Digest> upstreams_;
};

}  // namespace phasor
