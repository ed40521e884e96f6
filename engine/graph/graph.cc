// Vertices: how they are found, listed, made and stored. Edges are in graph_edges.cc.
#include "engine/graph/graph.h"

#include <boost/container/static_vector.hpp>

#include "engine/base/digest.h"
#include "engine/base/limits.h"

namespace phasor {
namespace {

constexpr Section kVertices = {"vertices", 1};
constexpr Section kLists = {"lists", 1};
constexpr Section kSettings = {"settings", 1};
constexpr Section kEdges = {"edges", 1};
constexpr Section kNames = {"names", 1};

}  // namespace

Graph::Graph(Journal& journal)
    : journal_(journal),
      vertices_(&journal, 1),
      lists_(&journal, kVertexKinds),
      settings_(&journal, 1),
      edges_(journal),
      names_(journal),
      definitions_(journal) {}

VertexId Graph::Find(VertexKind kind, std::string_view name) const {
  return Find(kind, name, HashOf(kind, name));
}

VertexId Graph::Find(VertexKind kind, std::string_view name, std::uint32_t hash) const {
  return index_.Find(hash, [&](VertexId id) { return Kind(id) == kind && Name(id) == name; });
}

VertexId Graph::Find(VertexKind kind, Endpoint anchor) const {
  return index_.Find(HashOf(kind, anchor),
                     [&](VertexId id) { return Kind(id) == kind && Anchor(id) == anchor; });
}

std::uint32_t Graph::HashOf(VertexId id) const {
  return IsAnchored(Kind(id)) ? HashOf(Kind(id), Anchor(id)) : HashOf(Kind(id), Name(id));
}

std::uint32_t Graph::HashOf(VertexKind kind, Endpoint anchor) {
  return HashOf(kind, BytesOf(anchor));
}

std::uint32_t Graph::HashOf(VertexKind kind, std::string_view name) {
  return Hash64(name, static_cast<std::uint64_t>(kind) - 1);
}

std::vector<VertexId> Graph::Prefetch(std::span<const std::uint32_t> hashes) const {
  for (const std::uint32_t hash : hashes) index_.Prefetch(hash);
  std::vector<VertexId> ids;
  ids.reserve(hashes.size());
  for (const std::uint32_t hash : hashes) {
    const VertexId id = index_.Find(hash, [](VertexId) { return true; });
    if (id != VertexId::kNone) Prefetch(ids.emplace_back(id));
  }
  for (const VertexId id : ids) {
    const std::string_view name = Name(id);
    PrefetchLine(name.data());
    PrefetchLine(name.data() + name.size());
    PrefetchLine(Edges(id).data());
    PrefetchLine(&(*this)[vertices_[id].first_reader].previous);
  }
  return ids;
}

// Only the index takes memory here. The columns reserve address space, so that they need not move
// as they grow.
void Graph::Reserve(std::size_t nodes) {
  index_.Reserve(nodes);
  vertices_.ReserveBytes(2 * nodes * sizeof(Vertex));
  edges_.items().ReserveBytes(3 * nodes * sizeof(Edge));
  names_.items().ReserveBytes(64 * nodes);
  changes_.touched.reserve(3 * nodes);
  changes_.linked.reserve(3 * nodes);
  changes_.undefined.reserve(2 * nodes);
}

VertexId Graph::Allocate(VertexKind kind, std::uint32_t hash) {
  VertexId id = lists_[VertexKind::kFree].first;
  if (id != VertexId::kNone) {
    lists_.Edit(VertexKind::kFree).first = vertices_[id].next;
    vertices_.Edit(id) = {};
  } else if (capacity() > kMaxVertices) {
    Refuse(ErrorKind::kTooLarge,
           "a graph may have {} nodes, functions and signature entries; split it", kMaxVertices);
  } else {
    id = VertexId{capacity()};
    vertices_.GrowTo(capacity() + 1);
  }
  vertices_.Edit(id).kind = kind;
  index_.Insert(hash, id);
  journal_.OnRollback([this, hash, id] { index_.Erase(hash, id); });
  Touch(id);
  return id;
}

VertexId Graph::Intern(VertexKind kind, std::string_view name, std::uint32_t hash) {
  VertexId id = Find(kind, name, hash);
  if (id != VertexId::kNone) return id;
  if (name.size() > kMaxNameBytes) {
    Refuse(ErrorKind::kTooLarge, "a name has {} bytes, and may have {}; shorten it", name.size(),
           kMaxNameBytes);
  }
  id = Allocate(kind, hash);
  Vertex& vertex = vertices_.Edit(id);
  vertex.name_offset = names_.Add(name);
  vertex.name_size = name.size();
  changes_.undefined.push_back(id);
  return id;
}

VertexId Graph::Intern(VertexKind kind, Endpoint anchor) {
  VertexId id = Find(kind, anchor);
  if (id != VertexId::kNone) return id;
  id = Allocate(kind, HashOf(kind, anchor));
  const Link link = {anchor.vertex, anchor.port,
                     IsStandIn(kind) ? EdgeKind::kOwner : EdgeKind::kMention};
  Splice(id, 0, 0, {&link, 1});
  Enlist(id);
  return id;
}

void Graph::Define(VertexId id, DefinitionId definition) {
  if (!vertices_[id].defined()) Enlist(id);
  if (vertices_[id].definition == definition) return;
  Vertex& vertex = vertices_.Edit(id);
  definitions_.Retain(definition);
  definitions_.Release(vertex.definition);
  vertex.definition = definition;
  const tf::OpClass before = std::exchange(vertex.op_class, definitions_.ClassOf(definition));
  const bool ends_back_edges =
      before == tf::OpClass::kMerge || before == tf::OpClass::kNextIteration;
  if (ends_back_edges && before != vertex.op_class) changes_.reclassed.push_back(id);
  Touch(id);
}

void Graph::Undefine(VertexId id) {
  Splice(id, 0, vertices_[id].edge_count, {});
  Define(id, DefinitionId::kNone);
  Delist(id);
  changes_.undefined.push_back(id);
}

void Graph::MoveToEnd(VertexId id) {
  Delist(id);
  Enlist(id);
  Touch(id);
}

void Graph::Relist(std::span<const VertexId> nodes) {
  lists_.Edit(VertexKind::kNode) = {};
  lists_.Edit(VertexKind::kFree).serial -= nodes.size();
  for (const VertexId node : nodes) Enlist(node);
}

void Graph::Erase(VertexId id) {
  erased_hashes_.push_back(HashOf(id));
  while (vertices_[id].first_reader != EdgeId::kNone) {
    const EdgeId first = vertices_[id].first_reader;
    Repoint(first, (*this)[first].source);
  }
  if (vertices_[id].defined()) Undefine(id);
  names_.Remove(vertices_[id].name_offset, vertices_[id].name_size);
  vertices_.Edit(id) = {};
  Touch(id);
  changes_.erased.push_back(id);
}

void Graph::RebuildIndex() {
  index_.Clear();
  index_.Reserve(capacity());
  boost::container::static_vector<std::pair<std::uint32_t, VertexId>, 64> fetched;
  for (std::uint32_t slot = 1; slot < capacity(); fetched.clear()) {
    for (; slot < capacity() && fetched.size() < fetched.capacity(); ++slot) {
      const VertexId id{slot};
      if (!Exists(id)) continue;
      index_.Prefetch(fetched.emplace_back(HashOf(id), id).first);
    }
    for (const auto& [hash, id] : fetched) index_.Insert(hash, id);
  }
}

void Graph::Enlist(VertexId id) {
  Vertex& vertex = vertices_.Edit(id);
  vertex.serial = ++lists_.Edit(VertexKind::kFree).serial;
  List& list = lists_.Edit(vertex.kind);
  vertex.previous = list.last;
  vertex.next = VertexId::kNone;
  (list.last == VertexId::kNone ? list.first : vertices_.Edit(list.last).next) = id;
  list.last = id;
  ++list.count;
}

void Graph::Delist(VertexId id) {
  Vertex& vertex = vertices_.Edit(id);
  List& list = lists_.Edit(vertex.kind);
  const VertexId previous = vertex.previous;
  const VertexId next = vertex.next;
  (previous == VertexId::kNone ? list.first : vertices_.Edit(previous).next) = next;
  (next == VertexId::kNone ? list.last : vertices_.Edit(next).previous) = previous;
  --list.count;
  vertex.serial = 0;
}

void Graph::SetFlags(VertexId id, std::uint32_t flags) {
  if (vertices_[id].flags == flags) return;
  vertices_.Edit(id).flags = flags;
  Touch(id);
}

tf::Envelope Graph::envelope() const {
  return tf::Envelope::Decode(definitions_[settings().envelope].details);
}

void Graph::SetEnvelope(std::string_view encoded) {
  const tf::Envelope before = envelope();
  const DefinitionId id = definitions_.Intern({.details = encoded});
  definitions_.Retain(id);
  definitions_.Release(settings().envelope);
  EditSettings().envelope = id;
  if (before.OpList() == envelope().OpList()) return;
  ReadCatalog();
  journal_.OnRollback([this] { ReadCatalog(); });
  changes_.catalog = true;
}

void Graph::ReadCatalog() { catalog_ = tf::OpCatalog(envelope().OpList()); }

void Graph::Sweep() {
  constexpr std::size_t kAhead = 16;
  for (std::size_t i = 0; i < changes_.erased.size(); ++i) {
    const VertexId id = changes_.erased[i];
    if (i + kAhead < erased_hashes_.size()) index_.Prefetch(erased_hashes_[i + kAhead]);
    index_.Erase(erased_hashes_[i], id);
    vertices_.Edit(id).next = std::exchange(lists_.Edit(VertexKind::kFree).first, id);
  }
  definitions_.Sweep();
}

void Graph::ClearChanges() {
  ClearScratch(changes_.touched);
  ClearScratch(changes_.linked);
  ClearScratch(changes_.unlinked);
  ClearScratch(changes_.reclassed);
  ClearScratch(changes_.undefined);
  ClearScratch(changes_.erased);
  ClearScratch(erased_hashes_);
  changes_.catalog = changes_.signature = false;
}

std::size_t Graph::bytes() const {
  return vertices_.bytes() + edges_.items().bytes() + names_.items().bytes() + definitions_.bytes();
}

void Graph::Save(SnapshotWriter& writer) const {
  vertices_.Save(writer, kVertices);
  lists_.Save(writer, kLists);
  settings_.Save(writer, kSettings);
  edges_.Save(writer, kEdges);
  names_.Save(writer, kNames);
  definitions_.Save(writer);
}

void Graph::Restore(SnapshotReader& reader) {
  RestoreOrRefuse(vertices_, reader, kVertices);
  RestoreOrRefuse(lists_, reader, kLists);
  RestoreOrRefuse(settings_, reader, kSettings);
  edges_.Restore(reader, kEdges);
  names_.Restore(reader, kNames);
  definitions_.Restore(reader);
  RebuildIndex();
  ReadCatalog();
}

}  // namespace phasor
