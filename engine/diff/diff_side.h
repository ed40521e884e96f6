// One of the two graphs of a diff, with the hashes by which its vertices are recognized.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/state.h"

namespace phasor {

/// The hashes of one vertex. None depends on ids, or on the order of the file or of past edits.
struct Features {
  Digest fingerprint;
  /// Hashes the vertex itself and the functions that it names, without its name.
  std::uint64_t label = 0;
  /// Hashes the names that its fingerprint covers and `label` does not.
  std::uint64_t identity = 0;
  std::uint64_t name = 0;
  /// Hashes the labels and wiring downstream, and the outputs reached. Zero if there are none.
  std::uint64_t below = 0;
  /// As `below`, with all else that those vertices read.
  std::uint64_t context = 0;
};

/// Nodes, stand-ins and initializers take part in a diff. Valid until the graph is next changed.
class DiffSide {
 public:
  explicit DiffSide(EngineState& state);

  const Graph& graph() const { return graph_; }
  /// In no particular order.
  const std::vector<VertexId>& vertices() const { return vertices_; }
  const Features& operator[](VertexId id) const { return features_[id]; }

  /// Whether the edge joins two vertices that take part, and counts in its reader's fingerprint.
  bool Counts(const Edge& edge) const {
    return TakesPart(edge.parent) && TakesPart(edge.reader) && fingerprints_.Reads(edge);
  }
  /// Packs the port that an edge reads with its slot, if the order of such edges matters.
  std::uint64_t PlaceOf(const Edge& edge) const;
  /// A hash of a node's op, or of another vertex's kind.
  std::uint64_t OpOf(VertexId id) const;
  bool IsConstant(VertexId id) const { return graph_.Definition(id).op == "Const"; }
  /// False for an input or output that has its node's name, and so changes names with it.
  bool HasOwnName(VertexId entry) const;

 private:
  bool TakesPart(VertexId id) const {
    return graph_.IsNode(id) || graph_.Kind(id) >= VertexKind::kInitializer;
  }
  bool IsReplacedConstant(VertexId id) const;
  Features Describe(VertexId id);
  void LookBelow(const Order& order);

  const Graph& graph_;
  Fingerprints& fingerprints_;
  std::vector<VertexId> vertices_;
  Column<Features, VertexId> features_;
};

/// Both sides, hashed at the same time.
struct DiffSides {
  DiffSides(EngineState& old_state, EngineState& state);

  std::optional<DiffSide> before;
  std::optional<DiffSide> after;
};

}  // namespace phasor
