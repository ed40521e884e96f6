// The vertices and edges of one graph: its nodes, functions and signature.
//
// Readers see a node's inputs in two ways. `Edge::source` is the node that the file names.
// `Edge::parent` is what analyses depend on: the stand-in if the tensor is fed or replaced, or the
// node is an initialized table, and otherwise the source.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/definition_pool.h"
#include "engine/tensorflow/model_file.h"

namespace phasor {

/// What the open batch has done so far. Lists may hold repeats.
struct Changes {
  /// Vertices that were added or erased, or whose definition, flags or edges changed.
  std::vector<VertexId> touched;
  /// Slots that an edge was written to. Some may be unused again.
  std::vector<EdgeId> linked;
  /// The parent and reader of each edge that was taken out of a vertex, or given another parent.
  std::vector<std::pair<VertexId, VertexId>> unlinked;
  /// Nodes that ceased to be a Merge or a NextIteration.
  std::vector<VertexId> reclassed;
  /// Vertices that were undefined, or lost a reader while undefined.
  std::vector<VertexId> undefined;
  std::vector<VertexId> erased;
  /// The file's own descriptions of ops changed.
  bool catalog = false;
  bool signature = false;
};

/// The settings of a graph that belong to no vertex.
struct Settings {
  std::uint64_t revision;
  DefinitionId envelope;
  std::uint16_t function_graph;
  std::uint16_t signature_pinned;
};

/// Spans, views and references that it returns are valid until it is next changed.
class Graph {
 public:
  explicit Graph(Journal& journal);

  const Vertex& operator[](VertexId id) const { return vertices_[id]; }
  const Edge& operator[](EdgeId id) const { return edges_.items()[static_cast<std::size_t>(id)]; }
  /// One more than the highest VertexId.
  std::uint32_t capacity() const { return vertices_.size(); }
  bool Exists(VertexId id) const { return vertices_.Has(id) && Kind(id) != VertexKind::kFree; }
  VertexKind Kind(VertexId id) const { return vertices_[id].kind; }
  bool IsNode(VertexId id) const { return Kind(id) == VertexKind::kNode; }

  /// Empty for an anchored vertex.
  std::string_view Name(VertexId id) const {
    return names_.Text(vertices_[id].name_offset, vertices_[id].name_size);
  }
  tf::Definition Definition(VertexId id) const { return definitions_[vertices_[id].definition]; }
  /// The FunctionDef of a function, the analyzer of a replacement, or a digest.
  std::string_view Text(VertexId id) const { return Definition(id).details; }

  std::span<const Edge> Edges(VertexId id) const {
    return edges_.items().Slice(vertices_[id].first_edge, vertices_[id].edge_count);
  }
  /// A node's data inputs by slot, then its control inputs.
  std::span<const Edge> Inputs(VertexId node) const { return Leading(node, EdgeKind::kControl); }
  std::span<const Edge> DataInputs(VertexId node) const { return Leading(node, EdgeKind::kData); }
  Endpoint Anchor(VertexId id) const { return Edges(id).front().endpoint(); }
  /// The edge's place among its reader's.
  std::uint32_t SlotOf(const Edge& edge) const { return &edge - Edges(edge.reader).data(); }
  bool IsBackEdge(const Edge& edge) const {
    return vertices_[edge.reader].op_class == tf::OpClass::kMerge &&
           vertices_[edge.source].op_class == tf::OpClass::kNextIteration;
  }

  /// Visits each edge whose parent is `id`, mentions too, in no particular order.
  template <typename Visit>
  void ForEachChild(VertexId id, const Visit& visit) const {
    for (EdgeId edge = vertices_[id].first_reader; edge != EdgeId::kNone;
         edge = (*this)[edge].next) {
      visit((*this)[edge]);
    }
  }
  /// Visits each edge whose source is `node`, except the edges to its own stand-ins.
  template <typename Visit>
  void ForEachReader(VertexId node, const Visit& visit) const {
    ForEachChild(node, [&](const Edge& edge) {
      edge.kind == EdgeKind::kOwner ? ForEachChild(edge.reader, visit) : void(visit(edge));
    });
  }
  /// Visits each data or control edge from `node` to another node.
  template <typename Visit>
  void ForEachConsumer(VertexId node, const Visit& visit) const {
    ForEachReader(node, [&](const Edge& edge) {
      if (IsNode(edge.reader)) visit(edge);
    });
  }

  /// The defined vertices of a kind, in order of definition: `for (VertexId id : graph.All(kind))`.
  class Range;
  Range All(VertexKind kind) const;
  std::uint32_t Count(VertexKind kind) const { return lists_[kind].count; }

  /// Returns kNone if there is no such vertex. A function that is found may be undefined.
  VertexId Find(VertexKind kind, std::string_view name) const;
  VertexId Find(VertexKind kind, Endpoint anchor) const;
  /// The stand-in of this tensor or node if it has one, and otherwise the node.
  VertexId Resolve(Endpoint source) const {
    return vertices_[source.vertex].Has(kHasStandIn) ? FindStandIn(source) : source.vertex;
  }

  static std::uint32_t HashOf(VertexKind kind, std::string_view name);
  static std::uint32_t HashOf(VertexKind kind, Endpoint anchor);
  /// Starts to bring the vertices with these hashes into the cache, and returns their probable ids.
  /// Finding one vertex misses the cache three times in a row; here the misses of many overlap.
  std::vector<VertexId> Prefetch(std::span<const std::uint32_t> hashes) const;
  void Prefetch(VertexId id) const {
    PrefetchLine(&vertices_[id]);
    PrefetchLine(&vertices_[id].next);
  }

  /// The highest serial that a vertex has ever had.
  std::uint64_t last_serial() const { return lists_[VertexKind::kFree].serial; }
  const Settings& settings() const { return settings_[0]; }
  const DefinitionPool& definitions() const { return definitions_; }
  const tf::OpCatalog& catalog() const { return catalog_; }
  tf::Envelope envelope() const;

  std::size_t bytes() const;
  void Save(SnapshotWriter& writer) const;
  void Restore(SnapshotReader& reader);
  /// Throws a `storage` Refusal if the two lists of edges, or the index, disagree.
  void CheckInvariants() const;

  // The rest is for a Transaction.

  /// Finds the vertex, or adds it undefined and without edges.
  VertexId Intern(VertexKind kind, std::string_view name, std::uint32_t hash);
  VertexId Intern(VertexKind kind, std::string_view name) {
    return Intern(kind, name, HashOf(kind, name));
  }
  /// Finds the vertex, or adds it defined and with only its anchor.
  VertexId Intern(VertexKind kind, Endpoint anchor);
  void Define(VertexId id, DefinitionId definition);
  /// Drops the definition and edges, but keeps the vertex for its readers.
  void Undefine(VertexId id);
  void MoveToEnd(VertexId id);
  /// Reorders the list of nodes as if they had been defined in this order. `nodes` must hold every
  /// node, and no other vertex may have been defined after any of them.
  void Relist(std::span<const VertexId> nodes);
  /// Later vertices get serials above `last`.
  void SkipSerials(std::uint64_t last) {
    lists_.Edit(VertexKind::kFree).serial = std::max(last, last_serial());
  }
  /// The vertex must have no readers, unless it is a stand-in, whose readers go back to its node.
  void Erase(VertexId id);
  /// Replaces `count` edges from `slot` on, in time linear in the edges that differ or must move.
  /// Returns false if none differs.
  bool Splice(VertexId id, std::uint32_t slot, std::uint32_t count, std::span<const Link> links);
  void SetFlags(VertexId id, std::uint32_t flags);
  /// Points each reader of `node` at the stand-in that it should now depend on.
  void Reroute(VertexId node);
  void Touch(VertexId id) {
    if (changes_.touched.empty() || changes_.touched.back() != id) changes_.touched.push_back(id);
  }
  void SetEnvelope(std::string_view encoded);
  /// Makes room for this many nodes in all.
  void Reserve(std::size_t nodes);
  Settings& EditSettings() { return settings_.Edit(0); }
  DefinitionPool& definitions() { return definitions_; }

  Changes& changes() { return changes_; }
  /// Frees the slots and definitions that the batch left unused. It cannot be undone.
  void Sweep();
  void ClearChanges();

 private:
  struct List {
    /// For kFree: the last serial given out.
    std::uint64_t serial;
    VertexId first;
    VertexId last;
    std::uint64_t count;
  };

  std::span<const Edge> Leading(VertexId node, EdgeKind last) const {
    const std::span<const Edge> edges = Edges(node);
    if (edges.empty() || edges.back().kind <= last) return edges;
    return {edges.begin(), std::ranges::partition_point(
                               edges, [last](const Edge& edge) { return edge.kind <= last; })};
  }

  VertexId Allocate(VertexKind kind, std::uint32_t hash);
  VertexId Find(VertexKind kind, std::string_view name, std::uint32_t hash) const;
  std::uint32_t HashOf(VertexId id) const;
  void RebuildIndex();
  void Enlist(VertexId id);
  void Delist(VertexId id);
  void ReadCatalog();

  Edge& EditEdge(EdgeId id) { return edges_.items().Edit(static_cast<std::size_t>(id)); }
  VertexId FindStandIn(Endpoint source) const;
  VertexId ParentFor(const Link& link, VertexId reader) const;
  void Attach(EdgeId id, Link link, VertexId reader, VertexId parent);
  void Detach(EdgeId id);
  void Move(EdgeId from, EdgeId to);
  void Unlink(EdgeId id);
  void Repoint(EdgeId id, VertexId parent);

  Journal& journal_;
  Column<Vertex, VertexId> vertices_;
  Column<List, VertexKind> lists_;
  Column<Settings> settings_;
  Arena<Edge, 2> edges_;
  TextArena names_;
  DefinitionPool definitions_;
  /// An erased vertex, which matches no name, keeps its entry until Sweep().
  HashIndex<VertexId> index_;
  /// The hash of each of `changes_.erased`.
  std::vector<std::uint32_t> erased_hashes_;
  tf::OpCatalog catalog_;
  Changes changes_;
};

class Graph::Range {
 public:
  Range(const Graph& graph, VertexId at) : graph_(&graph), at_(at) {}

  Range begin() const { return *this; }
  VertexId end() const { return VertexId::kNone; }
  VertexId operator*() const { return at_; }
  void operator++() { at_ = (*graph_)[at_].next; }
  bool operator==(VertexId id) const { return at_ == id; }

 private:
  const Graph* graph_;
  VertexId at_;
};

inline Graph::Range Graph::All(VertexKind kind) const { return {*this, lists_[kind].first}; }

}  // namespace phasor
