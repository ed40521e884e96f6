// The records of the dependency relation. Their layout is part of the stored format.
#pragma once

#include <cstdint>

#include "engine/tensorflow/op_facts.h"

namespace phasor {

/// A slot, reused after its vertex is erased.
enum class VertexId : std::uint32_t { kNone };
enum class EdgeId : std::uint32_t { kNone };
enum class DefinitionId : std::uint32_t { kNone };

/// Functions and signature entries are vertices too, so that one relation feeds every analysis.
enum class VertexKind : std::uint8_t {
  kFree,

  // These are found by name.
  /// Edges: data inputs, control inputs, then the functions that it names.
  kNode,
  /// Edges: the functions that its body names. It exists, undefined, while something names it.
  kFunction,
  /// Edges: a mention of each component.
  kInput,
  kOutput,

  // These are found by their anchor, which is their first edge.
  kCapture,
  kDigest,
  /// A listed table initializer. Further edges: its op's inputs, except the table's handle.
  kInitializer,

  // Stand-ins are anchored too. Whatever reads their anchor depends on them instead.
  /// Further edges: its needs.
  kReplacement,
  /// A tensor that is fed. Further edges: the inputs that it is a component of.
  kFeed,
  /// A node that initializers fill. Further edges: those initializers.
  kTable,
};

inline constexpr std::size_t kVertexKinds = static_cast<std::size_t>(VertexKind::kTable) + 1;

constexpr bool IsAnchored(VertexKind kind) { return kind >= VertexKind::kCapture; }
constexpr bool IsStandIn(VertexKind kind) { return kind >= VertexKind::kReplacement; }

/// The port that means the node itself, as in `^n`.
inline constexpr std::int32_t kControlPort = -1;

/// A tensor, or with kControlPort a node.
struct Endpoint {
  VertexId vertex = VertexId::kNone;
  std::int32_t port = 0;

  bool operator==(const Endpoint&) const = default;
};

enum class EdgeKind : std::uint8_t {
  kData,
  kControl,
  /// From a function that the reader's walk enters.
  kCall,
  /// From a function that the reader names otherwise: only its fingerprint depends on it.
  kUses,
  /// From a node to its stand-in.
  kOwner,
  /// From an input to its feed, or an initializer to its table. The port is the component or slot.
  kRole,
  /// From a node to a signature entry that names it. The only kind that is not a dependency.
  kMention,
};

/// The part of an edge that an edit specifies.
struct Link {
  VertexId source = VertexId::kNone;
  std::int32_t port : 26 = 0;
  EdgeKind kind : 4 = EdgeKind::kData;
  /// Written `n:0` rather than `n`. It changes only how the graph is exported.
  std::uint8_t spelled_out : 2 = 0;

  Endpoint endpoint() const { return {source, port}; }
  bool IsInput() const { return kind <= EdgeKind::kControl; }
  bool IsFunction() const { return kind == EdgeKind::kCall || kind == EdgeKind::kUses; }
  bool IsDependency() const { return kind != EdgeKind::kMention; }
  bool operator==(const Link&) const = default;
};

struct Edge : Link {
  /// What the reader depends on: the source, or its stand-in.
  VertexId parent;
  /// The vertex that has this edge as an input. kNone in an unused slot.
  VertexId reader;
  /// Links in the parent's list of readers.
  EdgeId previous;
  EdgeId next;
};

/// What a node's place in the signature means for it.
enum VertexFlag : std::uint32_t {
  kHasStandIn = 1U << 0,
  kCaptured = 1U << 1,
  kDigested = 1U << 2,
  /// Captured, or fed in a function graph.
  kMayBePlaceholder = 1U << 3,
  /// Listed as a table initializer.
  kInitializes = 1U << 4,
  /// The node has a kTable stand-in.
  kFilled = 1U << 5,
};

struct Vertex {
  /// Rises in order of definition. Zero while the vertex is only referred to.
  std::uint64_t serial;
  std::uint32_t name_offset;
  std::uint16_t name_size;
  VertexKind kind;
  tf::OpClass op_class;
  std::uint32_t flags;
  /// A node's op and attributes, a function's body, a replacement's analyzer, or a digest.
  DefinitionId definition;
  std::uint32_t first_edge;
  std::uint32_t edge_count;
  EdgeId first_reader;
  std::uint32_t reader_count;
  /// Links in the list of the defined vertices of its kind.
  VertexId previous;
  VertexId next;

  bool defined() const { return serial != 0; }
  bool Has(VertexFlag flag) const { return (flags & flag) != 0; }
};

static_assert(sizeof(Edge) == 24 && sizeof(Vertex) == 48);

}  // namespace phasor
