#include "engine/edit/mass_removal.h"

namespace phasor {
namespace {

/// The pass costs about as much as removing one node in this many singly.
constexpr std::size_t kWorthAPass = 32;

}  // namespace

std::optional<MassRemoval> MassRemoval::For(const Graph& graph, std::string_view batch) {
  if (batch.size() * kWorthAPass < graph.capacity()) return std::nullopt;
  std::size_t removals = 0;
  for (protozero::pbf_reader edit(batch.data(), batch.size()); edit.next(); edit.skip()) {
    switch (static_cast<EditTag>(edit.tag())) {
      case EditTag::kRemove:
        ++removals;
        break;
      case EditTag::kRemoveFunction:
      case EditTag::kRetract:
      case EditTag::kSetEnvelope:
      case EditTag::kPinSignature:
      case EditTag::kExpectRevision:
        break;
      default:
        return std::nullopt;
    }
  }
  if (removals * kWorthAPass < graph.capacity()) return std::nullopt;
  MassRemoval removal(graph);
  ReserveHuge(removal.in_order_, removals);
  return removal;
}

bool MassRemoval::Add(std::string_view name) {
  // A rewrite lists nodes by slot, so looking just past the last one usually spares the index.
  constexpr std::uint32_t kNear = 16;
  const Graph& graph = *graph_;
  const std::uint32_t last = in_order_.empty() ? 0 : static_cast<std::uint32_t>(in_order_.back());
  VertexId id = VertexId::kNone;
  for (std::uint32_t slot = last + 1; slot < std::min(last + kNear, graph.capacity()); ++slot) {
    if (!graph.IsNode(VertexId{slot}) || graph.Name(VertexId{slot}) != name) continue;
    id = VertexId{slot};
    break;
  }
  if (id == VertexId::kNone) id = graph.Find(VertexKind::kNode, name);
  if (id == VertexId::kNone || nodes_.Has(id)) return false;
  nodes_.Add(id);
  in_order_.push_back(id);
  return true;
}

bool MassRemoval::IsSelfContained() const {
  std::uint64_t readers = 0;
  std::uint64_t inner_edges = 0;
  ForEachOf(*graph_, in_order_, [&](VertexId id) {
    readers += (*graph_)[id].reader_count;
    for (const Edge& edge : graph_->Edges(id)) inner_edges += nodes_.Has(edge.parent) ? 1 : 0;
  });
  return readers == inner_edges;
}

void MassRemoval::RemoveOneByOne(NodeEditor& editor) const {
  for (const VertexId id : in_order_) editor.Remove(graph_->Name(id));
}

}  // namespace phasor
