#include "engine/diff/diff.h"

#include <boost/unordered/unordered_flat_set.hpp>
#include <format>
#include <map>

#include "engine/base/components.h"
#include "engine/base/sorted.h"
#include "engine/diff/matching.h"
#include "engine/diff/model_parts.h"
#include "engine/graph/names.h"
#include "engine/graph/side_by_side.h"
#include "engine/lineage/set_store.h"

namespace phasor {
namespace {

constexpr std::size_t kLeastCauses = 10;
constexpr std::size_t kMostNodeChanges = 10'000;

bool ShareScope(std::string_view a, std::string_view b) {
  a = a.substr(0, a.rfind('/') + 1);
  b = b.substr(0, b.rfind('/') + 1);
  return a == b || (!a.empty() && !b.empty() && (a.starts_with(b) || b.starts_with(a)));
}

/// The tensors that an output or a replacement stands for.
std::vector<Endpoint> TensorsOf(const Graph& graph, VertexId entry) {
  if (graph.Kind(entry) == VertexKind::kReplacement) return {graph.Anchor(entry)};
  std::vector<Endpoint> tensors;
  for (const Edge& component : graph.Edges(entry)) tensors.push_back(component.endpoint());
  return tensors;
}

/// Compares two graphs, and reports in the names of the second.
class Comparison {
 public:
  Comparison(EngineState& before, EngineState& after, std::size_t most_causes)
      : causes_left_(most_causes),
        old_state_(before),
        state_(after),
        graph_(after.graph),
        sides_(before, after),
        before_(*sides_.before),
        after_(*sides_.after),
        is_cause_(nullptr, graph_.capacity()),
        ranks_(nullptr, graph_.capacity()),
        causes_(nullptr, graph_.capacity()),
        search_(*this, graph_.capacity()) {
    Match(before_, after_, matching_);
  }

  GraphDiff Run() {
    GraphDiff diff = RunOnValues();
    CompareTheRest(diff);
    return diff;
  }

  GraphDiff RunOnValues() {
    GraphDiff diff;
    CompareNodes(diff);
    DescribeChangedNodes(diff);
    RankCauses();
    CompareEntries(VertexKind::kOutput, diff.kept_outputs, diff.changed_outputs);
    CompareEntries(VertexKind::kReplacement, diff.kept_analyzers, diff.changed_analyzers);
    return diff;
  }

  void AllowSubstitutes() { allows_substitutes_ = true; }

  GraphDiff RunOnNodes() {
    GraphDiff diff;
    CompareNodes(diff);
    return diff;
  }

  // The search for causes goes up only through vertices whose fingerprints are new.
  std::uint32_t Degree(std::uint32_t vertex) const {
    return KeepsFingerprint(VertexId{vertex}) ? 0 : graph_[VertexId{vertex}].edge_count;
  }
  std::uint32_t Parent(std::uint32_t vertex, std::uint32_t slot) const {
    const Edge& edge = graph_.Edges(VertexId{vertex})[slot];
    return after_.Counts(edge) ? static_cast<std::uint32_t>(edge.parent) : kNoParent;
  }

 private:
  VertexId OldSelf(VertexId id) const { return matching_.backward[id]; }
  bool KeepsFingerprint(VertexId id) const {
    return OldSelf(id) != VertexId::kNone &&
           before_[OldSelf(id)].fingerprint == after_[id].fingerprint;
  }
  /// The fingerprint that a vertex had, or if it is new the one that it has.
  Digest OldFingerprint(VertexId id) const {
    return OldSelf(id) == VertexId::kNone ? after_[id].fingerprint
                                          : before_[OldSelf(id)].fingerprint;
  }

  /// Whether two edges in the same slot read the same tensor, or two that have equal fingerprints.
  bool SameInput(const Edge& then, const Edge& now) {
    if (OldSelf(now.source) == then.source && now.port == then.port) return true;
    if (now.port == then.port && IsSubstitute(then.source, now.source)) return true;
    const Digest& old = before_[then.parent].fingerprint;
    return before_.PlaceOf(then) == after_.PlaceOf(now) &&
           (old == OldFingerprint(now.parent) || old == after_[now.parent].fingerprint);
  }

  /// Whether the added `node` has taken the place of the removed `old`, in every reader seen so
  /// far.
  bool IsSubstitute(VertexId old, VertexId node) {
    const Graph& old_graph = before_.graph();
    if (!allows_substitutes_ || !graph_.IsNode(node) || !old_graph.IsNode(old) ||
        OldSelf(node) != VertexId::kNone || matching_.forward[old] != VertexId::kNone ||
        graph_.Definition(node).op == old_graph.Definition(old).op ||
        !ShareScope(old_graph.Name(old), graph_.Name(node))) {
      return false;
    }
    if (!substitutes_.contains(node) && substituted_.insert(old).second) substitutes_[node] = old;
    const auto found = substitutes_.find(node);
    return found != substitutes_.end() && found->second == old;
  }

  void DescribeChangedNodes(GraphDiff& diff) {
    const Graph& old_graph = before_.graph();
    for (const std::string& name : diff.changed) {
      if (diff.changes.size() >= kMostNodeChanges) break;
      const VertexId node = graph_.Find(VertexKind::kNode, name);
      DescribeChanges(old_graph, OldSelf(node), graph_, node, diff.changes);
      const std::span<const Edge> then = old_graph.DataInputs(OldSelf(node));
      const std::span<const Edge> now = graph_.DataInputs(node);
      const auto text = [](const Graph& graph, std::span<const Edge> inputs, std::size_t slot) {
        return slot < inputs.size() ? NameOf(graph, inputs[slot].endpoint()) : "";
      };
      for (std::size_t slot = 0; slot < std::max(then.size(), now.size()); ++slot) {
        if (slot < std::min(then.size(), now.size()) && SameInput(then[slot], now[slot])) continue;
        if (diff.changes.size() >= kMostNodeChanges) break;
        diff.changes.push_back({name, "", std::format("input {}", slot),
                                text(old_graph, then, slot), text(graph_, now, slot)});
      }
    }
    for (const auto& [node, old] : substitutes_) {
      DescribeChanges(old_graph, old, graph_, node, diff.changes);
    }
    std::ranges::stable_sort(diff.changes, {}, &NodeChange::node);
  }

  bool IsRewired(VertexId id) {
    for (auto& edges : ordered_) edges.clear();
    for (auto& parents : unordered_) parents.clear();
    for (const bool is_new : {false, true}) {
      const DiffSide& side = is_new ? after_ : before_;
      auto& parents = unordered_[is_new ? 1 : 0];
      for (const Edge& edge : side.graph().Edges(is_new ? id : OldSelf(id))) {
        if (!side.Counts(edge)) continue;
        if (IsOrdered(edge)) {
          ordered_[is_new ? 1 : 0].push_back(&edge);
        } else {
          parents.emplace_back(is_new ? OldFingerprint(edge.parent) : side[edge.parent].fingerprint,
                               side.PlaceOf(edge));
        }
      }
      SortUnique(parents);
    }
    return unordered_[0] != unordered_[1] ||
           !std::ranges::equal(ordered_[0], ordered_[1], [&](const Edge* then, const Edge* now) {
             return SameInput(*then, *now);
           });
  }

  void CompareNodes(GraphDiff& diff) {
    const Graph& old_graph = before_.graph();
    std::vector<VertexId> changed;
    for (const VertexId id : after_.vertices()) {
      const VertexId old = OldSelf(id);
      if (graph_.IsNode(id) && old == VertexId::kNone) diff.added.emplace_back(graph_.Name(id));
      if (graph_.IsNode(id) && old != VertexId::kNone && before_[old].name != after_[id].name) {
        const std::string_view from = old_graph.Name(old);
        diff.renamed.push_back({std::string(from), std::string(graph_.Name(id)),
                                graph_.Find(VertexKind::kNode, from) != VertexId::kNone});
      }
      if (KeepsFingerprint(id)) continue;
      const bool differs =
          old == VertexId::kNone || before_[old].label != after_[id].label || IsRewired(id);
      if (differs) changed.push_back(NodeOf(graph_, id));
      is_cause_.Edit(id) = differs || before_[old].identity != after_[id].identity;
    }
    for (const VertexId old : before_.vertices()) {
      if (matching_.forward[old] != VertexId::kNone) continue;
      if (old_graph.IsNode(old)) diff.removed.emplace_back(old_graph.Name(old));
      // A stand-in or initializer is gone, so its node counts as changed.
      const VertexId node = matching_.forward[NodeOf(old_graph, old)];
      changed.push_back(node);
      is_cause_.Edit(node) = true;
    }
    std::erase_if(changed, [&](VertexId node) { return OldSelf(node) == VertexId::kNone; });
    diff.changed = SortedNames(graph_, changed);
    diff.changed.erase(std::ranges::unique(diff.changed).begin(), diff.changed.end());
    std::ranges::sort(diff.added);
    std::ranges::sort(diff.removed);
    std::ranges::sort(diff.renamed, {}, &Rename::from);
  }

  void CompareTheRest(GraphDiff& diff) {
    ModelParts before;
    ModelParts after;
    RunSideBySide(
        old_state_.graph, graph_,
        [&] {
          before = ListParts(old_state_, [&](VertexId id) { return before_[id].fingerprint; });
        },
        [&] { after = ListParts(state_, [&](VertexId id) { return OldFingerprint(id); }); });
    diff.other_changes = CompareParts(before, after);
    if (!diff.added.empty() || !diff.removed.empty() || !diff.changed.empty() ||
        !diff.renamed.empty() || !diff.other_changes.empty()) {
      return;
    }
    if (before.unnamed_ports != after.unnamed_ports) {
      diff.other_changes.emplace_back("the choice of inputs or outputs changed");
    }
    // No node or part of the file differs, so any remaining cause is a difference in what feeds or
    // fills a node.
    for (const auto& [name, node] : ranked_) {
      diff.other_changes.push_back(std::format("the contents of '{}' changed", name));
    }
  }

  void RankCauses() {
    for (const VertexId id : after_.vertices()) {
      if (is_cause_[id]) ranked_.emplace_back(graph_.Name(NodeOf(graph_, id)), NodeOf(graph_, id));
    }
    SortUnique(ranked_);
    for (std::uint32_t rank = 0; rank < ranked_.size(); ++rank)
      ranks_.Edit(ranked_[rank].second) = rank;
  }

  void FindCauses(std::span<const std::uint32_t> members) {
    SetId above = SetId::kEmpty;
    for (const std::uint32_t member : members) {
      for (std::uint32_t slot = 0; slot < Degree(member); ++slot) {
        const std::uint32_t parent = Parent(member, slot);
        if (parent != kNoParent) above = sets_.Union(above, causes_[parent]);
      }
    }
    SetId first = above;
    for (const std::uint32_t member : members) {
      if (above != SetId::kEmpty || !is_cause_[VertexId{member}]) continue;
      first = sets_.Union(first, sets_.Single(ranks_[NodeOf(graph_, VertexId{member})]));
    }
    for (const std::uint32_t member : members) causes_.Edit(member) = first;
  }

  Difference Explain(std::string target, std::span<const Endpoint> tensors) {
    SetId causes = SetId::kEmpty;
    for (const VertexId id : Resolve(graph_, tensors)) {
      const auto vertex = static_cast<std::uint32_t>(id);
      search_.From(vertex, [&](std::span<const std::uint32_t> members, bool /*cyclic*/) {
        FindCauses(members);
      });
      causes = sets_.Union(causes, causes_[vertex]);
    }
    const std::size_t most = std::max(causes_left_, kLeastCauses);
    std::vector<std::uint32_t> ranks = sets_.Elements(causes, most + 1);
    Difference difference = {.target = std::move(target), .more_causes = ranks.size() > most};
    if (difference.more_causes) ranks.pop_back();
    for (const std::uint32_t rank : ranks) difference.causes.emplace_back(ranked_[rank].first);
    causes_left_ -= std::min(causes_left_, ranks.size());
    return difference;
  }

  void CompareEntries(VertexKind kind, std::vector<std::string>& kept,
                      std::vector<Difference>& changed) {
    const auto old_fingerprint = [&](VertexId entry) {
      return old_state_.fingerprints.Of(TensorsOf(before_.graph(), entry));
    };
    boost::unordered_flat_set<Digest> known;
    for (const VertexId entry : before_.graph().All(kind)) known.insert(old_fingerprint(entry));
    for (const VertexId entry : graph_.All(kind)) {
      const bool is_output = kind == VertexKind::kOutput;
      const std::vector<Endpoint> tensors = TensorsOf(graph_, entry);
      const Digest fingerprint = state_.fingerprints.Of(tensors);
      // Two outputs that have traded places are both changed.
      const VertexId namesake = is_output && after_.HasOwnName(entry)
                                    ? before_.graph().Find(kind, graph_.Name(entry))
                                    : VertexId::kNone;
      std::string target = (is_output ? "@" : "") + NameOf(graph_, entry);
      if (namesake != VertexId::kNone ? old_fingerprint(namesake) == fingerprint
                                      : known.contains(fingerprint)) {
        kept.push_back(std::move(target));
      } else {
        changed.push_back(Explain(std::move(target), tensors));
      }
    }
  }

  std::size_t causes_left_;
  EngineState& old_state_;
  EngineState& state_;
  const Graph& graph_;
  const DiffSides sides_;
  const DiffSide& before_;
  const DiffSide& after_;
  Matching matching_;
  bool allows_substitutes_ = false;
  /// Maps each added node that IsSubstitute() accepted to the removed node that it replaces.
  std::map<VertexId, VertexId> substitutes_;
  boost::unordered_flat_set<VertexId> substituted_;

  /// True for a vertex that was added or changed, or was renamed and is identified by its name.
  Column<bool, VertexId> is_cause_;
  /// The causes' nodes by name. Sets hold places in this list, so they come out sorted.
  std::vector<std::pair<std::string_view, VertexId>> ranked_;
  Column<std::uint32_t, VertexId> ranks_;
  SetStore sets_;
  Column<SetId> causes_;
  ComponentSearch<Comparison> search_;

  // Scratch for IsRewired(): the old vertex's, then the new one's.
  std::array<std::vector<const Edge*>, 2> ordered_;
  std::array<std::vector<std::pair<Digest, std::uint64_t>>, 2> unordered_;
};

}  // namespace

GraphDiff Diff(Engine& before, Engine& after, std::size_t most_causes) {
  return Comparison(before.state(), after.state(), most_causes).Run();
}

GraphDiff DiffValues(Engine& before, Engine& after) {
  Comparison comparison(before.state(), after.state(), kMostCauses);
  comparison.AllowSubstitutes();
  return comparison.RunOnValues();
}

GraphDiff DiffNodes(Engine& before, Engine& after) {
  return Comparison(before.state(), after.state(), 0).RunOnNodes();
}

}  // namespace phasor
