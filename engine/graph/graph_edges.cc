// Edges: each vertex's are adjacent, and each is also in a linked list at its parent, so that any
// of a million readers can be removed in constant time.
#include "engine/graph/graph.h"

namespace phasor {

VertexId Graph::FindStandIn(Endpoint source) const {
  // A node whose output 0 is replaced or fed answers as that tensor.
  const Endpoint tensor = {source.vertex, std::max(source.port, 0)};
  for (const VertexKind kind : {VertexKind::kReplacement, VertexKind::kFeed}) {
    if (Count(kind) == 0) continue;
    if (const VertexId id = Find(kind, tensor); id != VertexId::kNone) return id;
  }
  const VertexId table = Find(VertexKind::kTable, Endpoint{source.vertex, kControlPort});
  return table != VertexId::kNone ? table : source.vertex;
}

VertexId Graph::ParentFor(const Link& link, VertexId reader) const {
  if (!link.IsInput()) return link.source;
  const VertexId parent = Resolve(link.endpoint());
  // An initializer reads a table's node, and not its stand-in. Each input of a call that
  // initializes counts as a table, so the call would otherwise wait for itself.
  const bool bypassed =
      Kind(reader) == VertexKind::kInitializer && Kind(parent) == VertexKind::kTable;
  return bypassed ? link.source : parent;
}

void Graph::Attach(EdgeId id, Link link, VertexId reader, VertexId parent) {
  Vertex& vertex = vertices_.Edit(parent);
  EditEdge(id) = {link, parent, reader, EdgeId::kNone, vertex.first_reader};
  if (vertex.first_reader != EdgeId::kNone) EditEdge(vertex.first_reader).previous = id;
  vertex.first_reader = id;
  ++vertex.reader_count;
  changes_.linked.push_back(id);
}

void Graph::Detach(EdgeId id) {
  const Edge edge = std::exchange(EditEdge(id), Edge{});
  Vertex& parent = vertices_.Edit(edge.parent);
  (edge.previous == EdgeId::kNone ? parent.first_reader : EditEdge(edge.previous).next) = edge.next;
  if (edge.next != EdgeId::kNone) EditEdge(edge.next).previous = edge.previous;
  --parent.reader_count;
  if (!parent.defined()) changes_.undefined.push_back(edge.parent);
}

void Graph::Move(EdgeId from, EdgeId to) {
  const Edge edge = (*this)[from];
  Detach(from);
  Attach(to, edge, edge.reader, edge.parent);
}

void Graph::Unlink(EdgeId id) {
  changes_.unlinked.emplace_back((*this)[id].parent, (*this)[id].reader);
  Detach(id);
}

void Graph::Repoint(EdgeId id, VertexId parent) {
  const Edge edge = (*this)[id];
  Unlink(id);
  Attach(id, edge, edge.reader, parent);
  Touch(edge.reader);
}

bool Graph::Splice(VertexId id, std::uint32_t slot, std::uint32_t count,
                   std::span<const Link> links) {
  const std::span<const Edge> old = Edges(id);
  for (; count > 0 && !links.empty() && links.front() == old[slot]; ++slot, --count) {
    links = links.subspan(1);
  }
  for (; count > 0 && !links.empty() && links.back() == old[slot + count - 1]; --count) {
    links = links.first(links.size() - 1);
  }
  if (count == 0 && links.empty()) return false;

  const std::uint32_t old_count = old.size();
  const std::uint32_t new_count = old_count - count + links.size();
  const std::uint32_t from = vertices_[id].first_edge;
  const bool fits = edges_.Capacity(new_count) == edges_.Capacity(old_count);
  const std::uint32_t to = fits ? from : edges_.Allocate(new_count);

  for (std::uint32_t i = slot; i < slot + count; ++i) Unlink(EdgeId{from + i});
  for (std::uint32_t i = 0; i < slot && !fits; ++i) Move(EdgeId{from + i}, EdgeId{to + i});
  const std::uint32_t tail = old_count - slot - count;
  const std::uint32_t old_tail = from + old_count - tail;
  const std::uint32_t new_tail = to + new_count - tail;
  for (std::uint32_t i = 0; i < tail && old_tail != new_tail; ++i) {
    const std::uint32_t offset = new_tail < old_tail ? i : tail - 1 - i;
    Move(EdgeId{old_tail + offset}, EdgeId{new_tail + offset});
  }
  for (std::uint32_t i = 0; i < links.size(); ++i) {
    Attach(EdgeId{to + slot + i}, links[i], id, ParentFor(links[i], id));
  }
  if (!fits) edges_.Free(from, old_count);

  Vertex& vertex = vertices_.Edit(id);
  vertex.first_edge = to;
  vertex.edge_count = new_count;
  Touch(id);
  return true;
}

void Graph::Reroute(VertexId node) {
  std::vector<std::pair<EdgeId, VertexId>> moves;
  ForEachReader(node, [&](const Edge& edge) {
    const VertexId parent = ParentFor(edge, edge.reader);
    if (parent == edge.parent) return;
    moves.emplace_back(EdgeId{vertices_[edge.reader].first_edge + SlotOf(edge)}, parent);
  });
  for (const auto& [id, parent] : moves) Repoint(id, parent);
}

void Graph::CheckInvariants() const {
  std::uint64_t edges = 0;
  std::uint64_t listed = 0;
  for (std::uint32_t i = 1; i < capacity(); ++i) {
    const VertexId id{i};
    if (!Exists(id)) continue;
    bool sound =
        id == (IsAnchored(Kind(id)) ? Find(Kind(id), Anchor(id)) : Find(Kind(id), Name(id)));
    sound &= vertices_[id].defined() ||
             (Kind(id) == VertexKind::kFunction && vertices_[id].reader_count > 0);
    for (const Edge& edge : Edges(id)) {
      sound &= edge.reader == id && Exists(edge.source) && edge.parent == ParentFor(edge, id);
    }
    std::uint32_t readers = 0;
    ForEachChild(id, [&](const Edge& edge) {
      sound &= edge.parent == id && SlotOf(edge) < vertices_[edge.reader].edge_count;
      ++readers;
    });
    if (!sound || readers != vertices_[id].reader_count) {
      Refuse(ErrorKind::kStorage, "the edges of vertex {} ('{}') are inconsistent", i, Name(id));
    }
    edges += vertices_[id].edge_count;
    listed += readers;
  }
  if (edges != listed) Refuse(ErrorKind::kStorage, "some edges are missing from reader lists");
}

}  // namespace phasor
