// The lazy rule behind tf.Transform's analyzer cache keys, byte for byte, with their collisions.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/lineage/tft/tft_bodies.h"
#include "engine/memo/memo.h"
#include "engine/phases/readiness.h"

namespace phasor {

/// The key of the vertex's op in each kind of walk. There are two exceptions: in a target's walk a
/// feed has the key of its tensor, and a function has a hash of all that it reaches.
struct BothKeys {
  TftKey target;
  TftKey initializer;

  const TftKey& operator[](WalkKind walk) const {
    return walk == WalkKind::kTarget ? target : initializer;
  }
};

class TftKeys : public Memo<BothKeys> {
 public:
  explicit TftKeys(AnalysisContext context);

  /// The key in hex, or nullopt for a null key. Several components give the hash of their keys.
  std::optional<std::string> Of(std::span<const Endpoint> components);

  void Invalidate(const Changes& changes) override;

 private:
  BothKeys Compute(VertexId id) override;
  void ComputeLoop(std::span<const VertexId> members) override;

  /// The walk in which the edge's parent goes into its reader's key, if it does.
  std::optional<WalkKind> Step(const Edge& edge, WalkKind walk) const;
  /// Of the roles of a feed or table, the one that comes last in the signature.
  const Edge& LastRole(VertexId stand_in) const;

  TftKey OfParent(VertexId parent, std::int32_t port, WalkKind walk);
  TftKey OfVertex(VertexId id, WalkKind walk);
  TftKey OfNode(VertexId node, WalkKind walk);
  TftKey OfFeed(VertexId feed);
  TftKey OfInitializer(VertexId initializer);
  TftKey OfFunctions(std::span<const VertexId> functions);

  TftHasher hasher_;
  TftBodies bodies_;
  std::vector<TftKey> parts_;
};

}  // namespace phasor
