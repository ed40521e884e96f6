#include "engine/phases/readiness.h"

#include "engine/graph/function_uses.h"
#include "engine/graph/initializers.h"

namespace phasor {
namespace {

constexpr Section kSection = {"memo/readiness", 2};

/// Turns a stray placeholder or table that an initializer reads into an error of that initializer.
Findings AsInitializer(Findings found) {
  constexpr std::uint32_t kStray = Findings::kStrayPlaceholder | Findings::kStrayTable;
  static_assert(Findings::kStrayPlaceholder << 4 == Findings::kInitializerNeedsPlaceholder &&
                Findings::kStrayTable << 4 == Findings::kInitializerNeedsTable);
  found.flags = (found.flags & ~kStray) | (found.flags & kStray) << 4;
  return found;
}

}  // namespace

std::uint32_t StrayFlag(tf::OpClass op_class) {
  if (op_class == tf::OpClass::kPlaceholder) return Findings::kStrayPlaceholder;
  return op_class == tf::OpClass::kTable ? std::uint32_t{Findings::kStrayTable} : 0;
}

Readiness::Readiness(AnalysisContext context, Ledger& ledger, ChangeFeed& feed)
    : Memo(context, Mode::kEager, kSection), ledger_(ledger), feed_(feed) {}

std::optional<WalkKind> Readiness::Step(const Edge& edge, WalkKind walk) const {
  const Vertex& reader = graph_[edge.reader];
  const auto only_if = [](bool goes, WalkKind next) {
    return goes ? std::optional(next) : std::nullopt;
  };
  if (edge.kind == EdgeKind::kUses || edge.kind == EdgeKind::kMention) return std::nullopt;
  switch (reader.kind) {
    case VertexKind::kReplacement:
      return std::nullopt;
    case VertexKind::kInitializer:
      return WalkKind::kInitializer;
    case VertexKind::kFeed:
      return only_if(edge.kind == EdgeKind::kOwner && walk == WalkKind::kInitializer, walk);
    case VertexKind::kTable:
      return only_if((edge.kind == EdgeKind::kOwner) == (walk == WalkKind::kInitializer), walk);
    default:
      if (walk == WalkKind::kTarget || !reader.Has(kInitializes)) return walk;
      // When one initializer reads another, the walk skips the other's handle, as the other's own
      // walk does.
      return only_if(edge.kind == EdgeKind::kControl ||
                         (edge.kind == EdgeKind::kData &&
                          graph_.SlotOf(edge) != HandleSlot(graph_.Definition(edge.reader))),
                     walk);
  }
}

bool Readiness::Reads(const Edge& edge) const {
  return graph_.Kind(edge.reader) != VertexKind::kReplacement || edge.kind != EdgeKind::kOwner;
}

std::uint32_t Readiness::OwnFlags(VertexId id) const {
  const Vertex& vertex = graph_[id];
  switch (vertex.kind) {
    case VertexKind::kNode:
      return StrayFlag(vertex.op_class) &
             (vertex.Has(kMayBePlaceholder) ? ~std::uint32_t{Findings::kStrayPlaceholder} : ~0U);
    case VertexKind::kReplacement:
      return ledger_.IsReplaced(id) ? 0 : std::uint32_t{Findings::kBlocked};
    case VertexKind::kInitializer:
      return FormOf(graph_, id) == InitializerForm::kBad ? std::uint32_t{Findings::kBadInitializer}
                                                         : 0;
    case VertexKind::kFunction: {
      if (!vertex.defined()) return Findings::kMissingFunction;
      const auto may_stray = [](tf::Definition node) {
        return StrayFlag(tf::ClassOf(node.op)) != 0;
      };
      if (!tf::HasNode(graph_.Text(id), may_stray)) return 0;
      const tf::Function function = tf::ParseFunction(graph_.Text(id));
      std::uint32_t flags = 0;
      for (const tf::BodyNode* node : WalkedNodes(function)) {
        flags |= StrayFlag(tf::ClassOf(node->definition.op));
      }
      return flags;
    }
    default:
      return 0;
  }
}

AllFindings Readiness::OwnFindings(VertexId id) const {
  const Findings own = {.flags = OwnFlags(id)};
  return {own, own};
}

AllFindings Readiness::Through(const Edge& edge) const {
  const AllFindings& parent = Peek(edge.parent);
  AllFindings found;
  if (const auto walk = Step(edge, WalkKind::kTarget)) found.target = parent[*walk];
  if (const auto walk = Step(edge, WalkKind::kInitializer)) found.initializer = parent[*walk];
  if (parent.upstream != 0 && CountsInKeys(graph_, edge)) found.upstream = parent.upstream;
  return found;
}

AllFindings Readiness::Gather(VertexId id, VertexId skipped_loop) const {
  AllFindings found = OwnFindings(id);
  for (const Edge& edge : graph_.Edges(id)) {
    if (skipped_loop != VertexId::kNone && order_.LoopOf(edge.parent) == skipped_loop) continue;
    found.Join(Through(edge));
  }
  return found;
}

AllFindings Readiness::Compute(VertexId id) {
  const VertexKind kind = graph_.Kind(id);
  AllFindings found = Gather(id);
  if (kind == VertexKind::kInitializer) {
    found.target = found.initializer = AsInitializer(found.target);
  } else if (kind == VertexKind::kReplacement) {
    // MayHaveResult() depends on what the needs wait for, which can change though this vertex's
    // value does not. So the ledger must look again.
    ledger_.Unsettle(id);
    for (const Edge& need : graph_.Edges(id).subspan(1)) {
      found.target.Join({.passes = Peek(need.parent).target.passes});
    }
    ++found.target.passes;
    found.initializer = found.target;
    found.upstream &= AllFindings::kNewerResult;
    if (!ledger_.IsReplaced(id)) found.upstream |= AllFindings::kUnreplaced;
    if (ledger_.HasNewerResult(id)) found.upstream |= AllFindings::kNewerResult;
  }
  return found;
}

bool Readiness::MayHaveResult(VertexId replacement) const {
  if (ledger_.empty()) return false;
  const std::uint8_t upstream = Gather(replacement).upstream;
  if ((upstream & AllFindings::kUnreplaced) == 0) return true;
  return ledger_.MayHaveForced() && (upstream & AllFindings::kNewerResult) == 0;
}

Findings Readiness::OfNeeds(VertexId replacement) {
  Findings findings;
  for (const Edge& need : graph_.Edges(replacement).subspan(1)) findings.Join(Of(need.parent));
  return findings;
}

// Watchers must also hear of a target that is removed, and of an error that has moved.
void Readiness::OnInvalidated(VertexId id) { feed_.Add(id); }

}  // namespace phasor
