#include "engine/edit/bulk_edit.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/edit/encoding.h"
#include "engine/graph/names.h"
#include "engine/graph/scan.h"

namespace phasor {
namespace {

bool AreMany(const Graph& graph, std::size_t edits) {
  // Its sets of a bit a vertex cost about as much as editing one vertex in this many singly.
  constexpr std::size_t kVerticesPerEdit = 512;
  return edits > 1 && edits * kVerticesPerEdit >= graph.capacity();
}

/// Of the others, some must keep their turn and some are judged last. A load also relies on this to
/// be replayed singly.
bool MayGoFirst(EditTag tag) {
  using enum EditTag;
  constexpr std::array kTags = {kPut,     kPutFunction, kRemoveFunction, kDeclare,
                                kRetract, kSetEnvelope, kPinSignature,   kExpectRevision};
  return std::ranges::count(kTags, tag) > 0;
}

auto PlaceOf(const Rewiring& rewiring) { return std::pair(rewiring.reader, rewiring.slot); }

/// A rewrite lists nodes by slot, so looking just past the last one usually spares the index.
VertexId FindAfter(const Graph& graph, VertexId last, std::string_view name) {
  constexpr std::uint32_t kNear = 16;
  const auto first = static_cast<std::uint32_t>(last);
  for (std::uint32_t slot = first; slot < std::min(first + kNear, graph.capacity()); ++slot) {
    if (graph.IsNode(VertexId{slot}) && graph.Name(VertexId{slot}) == name) return VertexId{slot};
  }
  return graph.Find(VertexKind::kNode, name);
}

std::optional<Rewiring> ReadRewiring(const Graph& graph, VertexId last, const Wire& wire) {
  const auto [name, port] = TensorName::Parse(wire.from);
  const Link input = {graph.Find(VertexKind::kNode, name), port.value_or(0), EdgeKind::kData,
                      static_cast<std::uint8_t>(port == 0)};
  const VertexId reader = FindAfter(graph, last, wire.to);
  if (!wire.slot || port == kControlPort || input.source == VertexId::kNone ||
      reader == VertexId::kNone) {
    return std::nullopt;
  }
  return Rewiring{reader, *wire.slot, input};
}

/// An edge that points forward closes no cycle. But an initializer's brings further edges, and one
/// inside a loop that has a replacement may make that need itself.
bool IsHarmless(const Graph& graph, const Order& order, const Rewiring& rewiring) {
  const VertexId parent = graph.Resolve(rewiring.input.endpoint());
  const VertexId loop = order.LoopOf(rewiring.reader);
  return order.Label(parent) < order.Label(rewiring.reader) &&
         !graph[rewiring.reader].Has(kInitializes) &&
         (loop == VertexId::kNone || order.HasOnlyNodes(loop) || order.LoopOf(parent) != loop);
}

/// `fetch` is for the rewiring some steps ahead, once its two vertices are in the cache.
template <typename Fetch, typename Visit>
void ForEachRewiring(const Graph& graph, std::span<const Rewiring> all, const Fetch& fetch,
                     const Visit& visit) {
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i + 2 * kScanAhead < all.size()) {
      graph.PrefetchVertex(all[i + 2 * kScanAhead].reader);
      graph.PrefetchVertex(all[i + 2 * kScanAhead].input.source);
    }
    if (i + kScanAhead < all.size()) fetch(all[i + kScanAhead]);
    visit(all[i]);
  }
}

}  // namespace

std::optional<BulkEdit> BulkEdit::Read(const Graph& graph, std::string_view batch) {
  if (!AreMany(graph, batch.size())) return std::nullopt;
  std::size_t count = 0;
  for (protozero::pbf_reader edit(batch.data(), batch.size()); edit.next(); edit.skip()) {
    const auto tag = static_cast<EditTag>(edit.tag());
    if (tag == EditTag::kRemove || tag == EditTag::kConnect) {
      ++count;
    } else if (!MayGoFirst(tag)) {
      return std::nullopt;
    }
  }
  if (!AreMany(graph, count)) return std::nullopt;

  BulkEdit bulk;
  VertexId last = VertexId::kNone;
  for (protozero::pbf_reader edit(batch.data(), batch.size()); edit;) {
    const char* const start = edit.data().data();
    edit.next();
    if (static_cast<EditTag>(edit.tag()) == EditTag::kRemove) {
      last = bulk.removed.emplace_back(FindAfter(graph, last, DecodeBytes(edit)));
      if (last == VertexId::kNone) return std::nullopt;
    } else if (static_cast<EditTag>(edit.tag()) == EditTag::kConnect) {
      const std::optional<Rewiring> rewiring = ReadRewiring(graph, last, DecodeWire(edit));
      if (!rewiring) return std::nullopt;
      last = bulk.rewired.emplace_back(*rewiring).reader;
    } else {
      edit.skip();
      bulk.rest.Append({start, edit.data().data()});
    }
  }
  std::ranges::sort(bulk.removed);
  std::ranges::sort(bulk.rewired, {}, PlaceOf);
  const bool repeats = std::ranges::adjacent_find(bulk.removed) != bulk.removed.end() ||
                       std::ranges::adjacent_find(bulk.rewired, {}, PlaceOf) != bulk.rewired.end();
  return repeats ? std::nullopt : std::optional(std::move(bulk));
}

std::string BulkEdit::Write(const Graph& graph) const {
  // Untouched pages cost nothing, and growing the batch would cost as much as writing it.
  constexpr std::size_t kLongName = 128;
  std::string bytes;
  ReserveHuge(bytes, rest.bytes().size() + kLongName * (removed.size() + 2 * rewired.size()));
  bytes = rest.bytes();
  std::string input;
  ForEachRewiring(
      graph, rewired,
      [&](const Rewiring& later) {
        PrefetchLine(graph.Name(later.reader).data());
        PrefetchLine(graph.Name(later.input.source).data());
      },
      [&](const Rewiring& rewiring) {
        input.clear();
        AppendInput(graph, rewiring.input, input);
        Encode(EditTag::kConnect, Wire{input, graph.Name(rewiring.reader), rewiring.slot}, bytes);
      });
  ForEachOf(graph, removed, [&](VertexId id) { Encode(EditTag::kRemove, graph.Name(id), bytes); });
  return bytes;
}

bool BulkEdit::Suits(const Graph& graph) const {
  if (!AreMany(graph, removed.size() + rewired.size())) return false;
  tf::NodeParts node;
  for (protozero::pbf_reader edit(rest.bytes()); edit.next();) {
    const auto tag = static_cast<EditTag>(edit.tag());
    if (!MayGoFirst(tag)) return false;
    if (tag != EditTag::kPut) {
      edit.skip();
      continue;
    }
    tf::SplitNode(DecodeBytes(edit), node);
    const VertexId id = graph.Find(VertexKind::kNode, node.name);
    if (std::ranges::binary_search(removed, id) ||
        std::ranges::binary_search(rewired, id, {}, &Rewiring::reader)) {
      return false;
    }
  }
  return true;
}

bool BulkEdit::IsCertain(const Graph& graph, const Order& order) const {
  VertexSet gone(graph);
  for (const VertexId id : removed) gone.Add(id);
  // Each edge from a removed node must be taken away, by a removal or a rewiring.
  std::int64_t left = 0;
  ForEachOf(graph, removed, [&](VertexId id) {
    left += graph[id].reader_count;
    for (const Edge& edge : graph.Edges(id)) left -= gone.Has(edge.parent) ? 1 : 0;
  });
  bool certain = true;
  ForEachRewiring(
      graph, rewired,
      [&](const Rewiring& later) {
        PrefetchLine(graph.Edges(later.reader).data());
        order.Prefetch(later.reader);
        order.Prefetch(later.input.source);
      },
      [&](const Rewiring& rewiring) {
        const auto& [reader, slot, input] = rewiring;
        const std::span<const Edge> inputs = graph.DataInputs(reader);
        certain = certain && slot < inputs.size() && !gone.Has(reader) && !gone.Has(input.source) &&
                  IsHarmless(graph, order, rewiring);
        left -= certain && gone.Has(inputs[slot].parent) ? 1 : 0;
      });
  return certain && left == 0;
}

void BulkEdit::Carry(Graph& graph) const {
  Changes& changes = graph.changes();
  ReserveHuge(changes.touched, changes.touched.size() + rewired.size() + removed.size());
  ReserveHuge(changes.linked, changes.linked.size() + rewired.size());
  ReserveHuge(changes.unlinked, changes.unlinked.size() + rewired.size() + 2 * removed.size());
  ForEachRewiring(
      graph, rewired,
      [&](const Rewiring& later) {
        graph.PrefetchParts(later.input.source);
        PrefetchLine(graph.Edges(later.reader).data());
      },
      [&](const Rewiring& rewiring) {
        graph.Splice(rewiring.reader, rewiring.slot, 1, {&rewiring.input, 1});
      });
  graph.EraseNodes(removed);
}

}  // namespace phasor
