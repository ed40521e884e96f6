#include "engine/lineage/tft/tft_keys.h"

#include <format>

#include "engine/base/digest.h"
#include "engine/graph/initializers.h"
#include "engine/order/loops.h"
#include "text/format.h"

namespace phasor {
namespace {

constexpr Section kSection = {"memo/tft-keys", 1};

}  // namespace

TftKeys::TftKeys(AnalysisContext context)
    : Memo(context, Mode::kLazy, kSection),
      bodies_(graph_, hasher_, [this](VertexId function) { return Peek(function).target; }) {}

std::optional<std::string> TftKeys::Of(std::span<const Endpoint> components) {
  std::vector<TftKey> keys;
  for (const Endpoint component : components) {
    const VertexId id = graph_.Resolve(component);
    Demand(id);
    keys.push_back(OfParent(id, component.port, WalkKind::kTarget));
  }
  const TftKey key = keys.size() == 1 ? keys.front() : hasher_.OfText("", keys);
  if (!key.known) return std::nullopt;
  return HexText(key.bytes);
}

TftKey TftKeys::OfParent(VertexId parent, std::int32_t port, WalkKind walk) {
  const TftKey& key = Peek(parent)[walk];
  const bool is_tensor = walk == WalkKind::kTarget && graph_.Kind(parent) == VertexKind::kFeed;
  return is_tensor ? key : hasher_.OfOutput(key, port);
}

const Edge& TftKeys::LastRole(VertexId stand_in) const {
  return *std::ranges::max_element(graph_.Edges(stand_in).subspan(1), {}, [&](const Edge& role) {
    return std::pair(graph_[role.parent].serial, std::int32_t{role.port});
  });
}

TftKey TftKeys::OfNode(VertexId node, WalkKind walk) {
  const std::span<const Edge> inputs = graph_.Inputs(node);
  parts_.clear();
  for (const Edge& edge : inputs) {
    parts_.push_back(OfParent(edge.parent, edge.port, walk));
    if (!parts_.back().known) return {};
  }
  const tf::Definition definition = graph_.Definition(node);
  bodies_.AppendOutputs(definition, inputs.size(), parts_);
  return hasher_.OfOp(definition.Attrs(), parts_);
}

TftKey TftKeys::OfFeed(VertexId feed) {
  const Edge& role = LastRole(feed);
  const std::string_view name = graph_.Name(role.parent);
  return hasher_.OfText(graph_[role.parent].edge_count == 1
                            ? std::format("{}$tensor", name)
                            : std::format("{}$composite_tensor_{}", name, std::int32_t{role.port}));
}

// tf.Transform takes input 0 for the table, wherever the handle is. The handle is none of the
// initializer's parents, so one that comes later has a key only if it reads nothing.
TftKey TftKeys::OfInitializer(VertexId initializer) {
  const VertexId op = graph_.Anchor(initializer).vertex;
  const std::span<const Edge> inputs = graph_.DataInputs(op);
  if (FormOf(graph_, initializer) == InitializerForm::kBad || inputs.empty()) return {};
  parts_.clear();
  for (const Edge& edge : graph_.Edges(initializer)) {
    if (edge.kind != EdgeKind::kData) continue;
    parts_.push_back(OfParent(edge.parent, edge.port, WalkKind::kInitializer));
  }
  if (const std::uint32_t slot = HandleSlot(graph_.Definition(op)); slot > 0) {
    if (slot >= inputs.size() || !parts_.front().known) return {};
    const Edge& handle = inputs[slot];
    if (graph_[handle.source].edge_count > 0 || graph_.Kind(handle.parent) != VertexKind::kTable) {
      return {};
    }
    const TftKey table = hasher_.OfOp(graph_.Definition(handle.source).Attrs(), {});
    parts_.insert(parts_.begin() + slot, hasher_.OfOutput(table, handle.port));
    parts_.erase(parts_.begin());
  }
  return hasher_.OfOp(graph_.Definition(inputs.front().source).Attrs(), parts_);
}

TftKey TftKeys::OfFunctions(std::span<const VertexId> functions) {
  std::vector<Digest> digests;
  for (const VertexId function : functions) {
    Hasher hasher;
    hasher.Text(graph_.Text(function));
    for (const Edge& edge : graph_.Edges(function)) hasher.Text(BytesOf(Peek(edge.parent).target));
    digests.push_back(hasher.Finish());
  }
  std::ranges::sort(digests);
  return hasher_.OfText(BytesOfAll<Digest>(digests));
}

TftKey TftKeys::OfVertex(VertexId id, WalkKind walk) {
  const VertexKind kind = graph_.Kind(id);
  switch (kind) {
    case VertexKind::kNode:
      return OfNode(id, walk);
    case VertexKind::kInitializer:
      return OfInitializer(id);
    case VertexKind::kFunction:
      return OfFunctions({&id, 1});
    case VertexKind::kFeed:
    case VertexKind::kTable:
      if (walk == WalkKind::kInitializer) return Peek(graph_.Anchor(id).vertex).initializer;
      if (kind == VertexKind::kFeed) return OfFeed(id);
      return hasher_.OfText("", {&Peek(LastRole(id).parent).target, 1});
    default:
      return {};
  }
}

BothKeys TftKeys::Compute(VertexId id) {
  const TftKey target = OfVertex(id, WalkKind::kTarget);
  const bool walks_agree =
      !IsStandIn(graph_.Kind(id)) && std::ranges::all_of(graph_.Edges(id), [&](const Edge& edge) {
        return !edge.IsInput() || Peek(edge.parent).target == Peek(edge.parent).initializer;
      });
  return {target, walks_agree ? target : OfVertex(id, WalkKind::kInitializer)};
}

std::optional<WalkKind> TftKeys::Step(const Edge& edge, WalkKind walk) const {
  bool counts = false;
  switch (graph_.Kind(edge.reader)) {
    case VertexKind::kNode:
      counts = edge.IsInput();
      break;
    case VertexKind::kInitializer:
      return edge.kind == EdgeKind::kData ? std::optional(WalkKind::kInitializer) : std::nullopt;
    case VertexKind::kFeed:
    case VertexKind::kTable:
      counts = (edge.kind == EdgeKind::kOwner) == (walk == WalkKind::kInitializer);
      break;
    default:
      break;
  }
  return counts ? std::optional(walk) : std::nullopt;
}

// A loop through a table is no cycle to the walks, so each member is two vertices here, one for
// each walk. Those on a true cycle have no key.
void TftKeys::ComputeLoop(std::span<const VertexId> members) {
  for (const VertexId id : members) Set(id, {});
  if (graph_.Kind(members.front()) == VertexKind::kFunction) {
    const TftKey version = OfFunctions(members);
    for (const VertexId id : members) Set(id, {version, version});
    return;
  }
  const Numbering numbering(members);
  const std::uint32_t size = members.size();
  LocalGraph walks;
  for (const WalkKind walk : {WalkKind::kTarget, WalkKind::kInitializer}) {
    for (const VertexId id : members) {
      walks.AddVertex();
      const bool is_table = graph_.Kind(id) == VertexKind::kTable;
      const Edge* deciding = is_table ? &LastRole(id) : nullptr;
      for (const Edge& edge : graph_.Edges(id)) {
        const std::optional<WalkKind> next = Step(edge, walk);
        const std::uint32_t parent = numbering[edge.parent];
        const bool overruled = edge.kind == EdgeKind::kRole && &edge != deciding;
        if (!next || parent == kNoParent || overruled) continue;
        walks.AddParent(*next == WalkKind::kTarget ? parent : parent + size);
      }
    }
  }
  walks.ForEachComponent([&](std::span<const std::uint32_t> component, bool cyclic) {
    if (cyclic) return;
    const VertexId id = members[component.front() % size];
    const WalkKind walk = component.front() < size ? WalkKind::kTarget : WalkKind::kInitializer;
    BothKeys keys = Peek(id);
    (walk == WalkKind::kTarget ? keys.target : keys.initializer) = OfVertex(id, walk);
    Set(id, keys);
  });
}

void TftKeys::Invalidate(const Changes& changes) {
  if (changes.catalog) Forget();
  if (IsUnused()) return bodies_.Clear();
  Memo::Invalidate(changes);
  for (const VertexId id : changes.touched) {
    if (!graph_.Exists(id) || graph_.Kind(id) == VertexKind::kFunction) {
      bodies_.Forget(id);
    } else if (graph_.Kind(id) == VertexKind::kTable) {
      // An initializer's key holds its table's attributes, though it does not depend on the table.
      for (const Edge& role : graph_.Edges(id).subspan(1)) MemoBase::Invalidate(role.parent);
    } else if (graph_.Kind(id) == VertexKind::kInput) {
      // A feed's key holds its input's name, size and place in the signature.
      graph_.ForEachChild(id, [&](const Edge& role) { MemoBase::Invalidate(role.reader); });
    }
  }
}

}  // namespace phasor
