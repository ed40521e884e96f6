#include "engine/diff/matching.h"

#include <algorithm>
#include <optional>

#include "engine/base/sorted.h"

namespace phasor {
namespace {

enum Side : std::uint8_t { kBefore, kAfter };
constexpr std::array kSides = {kBefore, kAfter};

template <typename T>
using Both = std::array<T, 2>;

/// Vertices may be paired only if their keys are equal.
struct Candidate {
  std::uint64_t key;
  /// Tells apart those with equal keys.
  std::uint64_t detail;
  std::uint64_t name;
  VertexId id;

  auto operator<=>(const Candidate&) const = default;
};
using Candidates = Both<std::vector<Candidate>>;

/// What to do with several candidates on a side that nothing tells apart.
enum class Ties : std::uint8_t { kPair, kLeave };

/// The ways in which a matched pair suggests pairs among its neighbors, most reliable first.
enum class Hint : std::uint8_t {
  kParentAlike,
  kReaderAlike,
  kReaderWithSameFuture,
  kReaderWithSameName,
  kParentWithSameOp,
};
constexpr std::size_t kHints = static_cast<std::size_t>(Hint::kParentWithSameOp) + 1;

/// Sorts both lists, and calls `visit` with each two runs that have equal keys and details.
template <typename Visit>
void ForEachGroup(Candidates& lists, const Visit& visit) {
  const auto group = [](const Candidate& one) { return std::pair(one.key, one.detail); };
  for (std::vector<Candidate>& list : lists) {
    SortUnique(list);
  }
  Both<std::span<const Candidate>> rest = {lists[kBefore], lists[kAfter]};
  while (!rest[kBefore].empty() && !rest[kAfter].empty()) {
    const auto least = std::min(group(rest[kBefore].front()), group(rest[kAfter].front()));
    Both<std::span<const Candidate>> runs;
    for (const Side side : kSides) {
      std::size_t size = 0;
      while (size < rest[side].size() && group(rest[side][size]) == least) ++size;
      runs[side] = rest[side].first(size);
      rest[side] = rest[side].subspan(size);
    }
    if (!runs[kBefore].empty() && !runs[kAfter].empty()) visit(runs[kBefore], runs[kAfter]);
  }
}

class Matcher {
 public:
  Matcher(const DiffSide& before, const DiffSide& after, Matching& matching)
      : sides_{&before, &after}, partners_{&matching.forward, &matching.backward} {
    for (const Side side : kSides) {
      partners_[side]->GrowTo(GraphOf(side).capacity());
      wirings_[side].GrowTo(GraphOf(side).capacity());
      for (const VertexId id : sides_[side]->vertices()) {
        wirings_[side].Edit(id) = Of(side, id).label;
        for (const Edge& edge : GraphOf(side).Edges(id)) {
          wirings_[side].Edit(id) += WiringOf(side, edge, Of(side, edge.parent));
        }
      }
    }
  }

  void Run() {
    using Key = std::optional<std::uint64_t>;
    const auto only_if = [](bool counts, std::uint64_t key) { return counts ? Key(key) : Key(); };
    PairSureFingerprints();
    Spread();
    PairAll(Ties::kPair, [&](Side side, VertexId id) {
      const bool led_by_readers = sides_[side]->IsConstant(id) && Of(side, id).below != 0;
      return only_if(!led_by_readers && !HasRole(side, id), Of(side, id).fingerprint.low);
    });
    weakest_hint_ = Hint::kParentWithSameOp;
    Spread();
    PairEntries(VertexKind::kInput);
    PairEntries(VertexKind::kOutput);
    PairAll(Ties::kPair, [&](Side side, VertexId id) {
      return Key(Mix(Of(side, id).name, Of(side, id).label));
    });
    // Pairs the inputs and variables that were renamed, and had nothing but a name to identify
    // them.
    PairAll(Ties::kPair, [&](Side side, VertexId id) {
      const bool is_root = std::ranges::none_of(
          GraphOf(side).Edges(id), [&](const Edge& edge) { return sides_[side]->Counts(edge); });
      return only_if(is_root && !sides_[side]->IsConstant(id) && !HasRole(side, id),
                     Mix(Of(side, id).label, Of(side, id).below));
    });
    PairAll(Ties::kLeave, [&](Side side, VertexId id) {
      return only_if(Of(side, id).below != 0 && !sides_[side]->IsConstant(id),
                     Mix(Of(side, id).label, Of(side, id).below));
    });
    PairAll(Ties::kPair, [&](Side side, VertexId id) { return Key(Of(side, id).name); });
  }

 private:
  const Graph& GraphOf(Side side) const { return sides_[side]->graph(); }
  const Features& Of(Side side, VertexId id) const { return (*sides_[side])[id]; }
  bool IsFree(Side side, VertexId id) const { return (*partners_[side])[id] == VertexId::kNone; }
  /// A node with a role is paired through its stand-in or initializer, which identify it better.
  bool HasRole(Side side, VertexId id) const {
    return GraphOf(side)[id].Has(kHasStandIn) || GraphOf(side)[id].Has(kInitializes);
  }

  /// What an edge adds to its reader's wiring.
  std::uint64_t WiringOf(Side side, const Edge& edge, const Features& parent) const {
    if (!sides_[side]->Counts(edge) || GraphOf(side).IsBackEdge(edge)) return 0;
    return Mix(sides_[side]->PlaceOf(edge), parent.fingerprint.low);
  }

  bool Join(VertexId before, VertexId after) {
    if (before == VertexId::kNone || !IsFree(kBefore, before) || !IsFree(kAfter, after)) {
      return false;
    }
    partners_[kBefore]->Edit(before) = after;
    partners_[kAfter]->Edit(after) = before;
    pairs_.push_back({before, after});
    if (Of(kBefore, before).fingerprint == Of(kAfter, after).fingerprint) return true;
    GraphOf(kAfter).ForEachChild(after, [&](const Edge& edge) {
      wirings_[kAfter].Edit(edge.reader) +=
          WiringOf(kAfter, edge, Of(kBefore, before)) - WiringOf(kAfter, edge, Of(kAfter, after));
    });
    return true;
  }

  /// Pairs two vertices if both are free, along with their nodes or their nodes' roles.
  void Pair(VertexId before, VertexId after) {
    const Graph& graph = GraphOf(kAfter);
    if (!Join(before, after)) return;
    if (!graph.IsNode(after)) {
      Join(GraphOf(kBefore).Anchor(before).vertex, graph.Anchor(after).vertex);
    } else if (HasRole(kAfter, after)) {
      std::vector<std::tuple<VertexKind, std::int32_t, VertexId>> roles;
      graph.ForEachChild(after, [&](const Edge& edge) {
        const VertexKind kind = graph.Kind(edge.reader);
        if (kind < VertexKind::kInitializer || graph.SlotOf(edge) != 0) return;
        roles.emplace_back(kind, std::int32_t{edge.port}, edge.reader);
      });
      std::ranges::sort(roles);
      for (const auto& [kind, port, role] : roles) {
        Join(GraphOf(kBefore).Find(kind, Endpoint{before, port}), role);
      }
    }
  }

  void Offer(Candidates& lists, Side side, VertexId id, std::uint64_t key) const {
    lists[side].push_back({key, 0, Of(side, id).name, id});
  }

  /// Pairs candidates with equal keys, those that agree in more first. Calls `then` after each.
  template <typename Then>
  void PairUp(Candidates& lists, Ties ties, const Then& then) {
    using Detail = std::uint64_t (*)(const Features&);
    static constexpr std::array<Detail, 6> kDetails = {
        [](const Features& of) { return of.context + of.name; },
        [](const Features& of) { return of.context; },
        [](const Features& of) { return of.below + of.name; },
        [](const Features& of) { return of.below; },
        [](const Features& of) { return of.name; },
        [](const Features& /*of*/) { return std::uint64_t{0}; }};
    const bool alone = lists[kBefore].size() == 1 && lists[kAfter].size() == 1;
    for (const Detail detail : std::span(kDetails).last(alone ? 1 : kDetails.size())) {
      for (const Side side : kSides) {
        std::erase_if(lists[side], [&](const Candidate& one) { return !IsFree(side, one.id); });
        if (lists[side].empty()) return;
        for (Candidate& one : lists[side]) one.detail = detail(Of(side, one.id));
      }
      ForEachGroup(lists, [&](std::span<const Candidate> before, std::span<const Candidate> after) {
        if (ties == Ties::kLeave && before.size() + after.size() > 2) return;
        auto other = before.begin();
        for (const Candidate& one : after) {
          while (other != before.end() && !IsFree(kBefore, other->id)) ++other;
          if (other == before.end()) return;
          Pair(other->id, one.id);
          then();
        }
      });
    }
  }

  /// Pairs vertices with equal fingerprints, where the fingerprint belongs to one vertex in each
  /// graph, or to the same names in both. Constants are often equal by chance, so one whose readers
  /// have changed is paired later, through those readers.
  void PairSureFingerprints() {
    Candidates lists;
    for (const Side side : kSides) {
      for (const VertexId id : sides_[side]->vertices()) {
        if (!HasRole(side, id)) Offer(lists, side, id, Of(side, id).fingerprint.low);
      }
    }
    ForEachGroup(lists, [&](std::span<const Candidate> before, std::span<const Candidate> after) {
      const bool constant = sides_[kAfter]->IsConstant(after.front().id);
      const auto alike = [&](const Candidate& then, const Candidate& now) {
        return then.name == now.name &&
               (!constant || Of(kBefore, then.id).below == Of(kAfter, now.id).below);
      };
      if (std::ranges::equal(before, after, alike) ||
          (before.size() + after.size() == 2 && !constant)) {
        for (std::size_t i = 0; i < after.size(); ++i) Pair(before[i].id, after[i].id);
      }
    });
    // Most pairs have no free neighbor to give a hint about.
    Column<bool, VertexId> borders(nullptr, GraphOf(kAfter).capacity());
    for (const VertexId id : sides_[kAfter]->vertices()) {
      for (const Edge& edge : GraphOf(kAfter).Edges(id)) {
        if (IsFree(kAfter, id)) borders.Edit(edge.parent) = true;
        if (IsFree(kAfter, edge.parent)) borders.Edit(id) = true;
      }
    }
    std::erase_if(pairs_, [&](Both<VertexId> pair) { return !borders[pair[kAfter]]; });
  }

  template <typename KeyOf>
  void PairAll(Ties ties, const KeyOf& key_of) {
    Candidates lists;
    for (const Side side : kSides) {
      for (const VertexId id : sides_[side]->vertices()) {
        if (!IsFree(side, id)) continue;
        if (const auto key = key_of(side, id)) Offer(lists, side, id, *key);
      }
    }
    PairUp(lists, ties, [&] { Spread(); });
  }

  /// Pairs the components of the inputs, or of the outputs, that have the same name.
  void PairEntries(VertexKind kind) {
    Candidates lists;
    for (const VertexId after : GraphOf(kAfter).All(kind)) {
      const std::string_view name = GraphOf(kAfter).Name(after);
      const Both<VertexId> entries = {GraphOf(kBefore).Find(kind, name), after};
      if (entries[kBefore] == VertexId::kNone) continue;
      if (!sides_[kBefore]->HasOwnName(entries[kBefore]) && !sides_[kAfter]->HasOwnName(after)) {
        continue;
      }
      for (const Side side : kSides) {
        const Graph& graph = GraphOf(side);
        for (const Edge& component : graph.Edges(entries[side])) {
          const VertexId id = graph.Resolve(component.endpoint());
          Offer(lists, side, id,
                Mix(Hash64(name), graph.SlotOf(component), sides_[side]->OpOf(id)));
        }
      }
    }
    PairUp(lists, Ties::kLeave, [&] { Spread(); });
  }

  void OfferNeighbor(Hint hint, Side side, const Edge& edge, VertexId id) {
    const DiffSide& view = *sides_[side];
    if (!IsFree(side, id) || !view.Counts(edge)) return;
    const auto offer = [&](std::uint64_t key) { Offer(neighbors_, side, id, key); };
    switch (hint) {
      case Hint::kParentAlike:
        return offer(Mix(view.PlaceOf(edge), view[id].fingerprint.low));
      case Hint::kReaderAlike:
        return offer(wirings_[side][id]);
      case Hint::kReaderWithSameFuture:
        if (view[id].below != 0) offer(Mix(view.PlaceOf(edge), view.OpOf(id), view[id].below));
        return;
      case Hint::kReaderWithSameName:
        return offer(view[id].name);
      case Hint::kParentWithSameOp:
        return offer(Mix(view.PlaceOf(edge), view.OpOf(id)));
    }
  }

  void Follow(Hint hint, Both<VertexId> pair) {
    for (const Side side : kSides) {
      neighbors_[side].clear();
      if (hint == Hint::kParentAlike || hint == Hint::kParentWithSameOp) {
        for (const Edge& edge : GraphOf(side).Edges(pair[side])) {
          OfferNeighbor(hint, side, edge, edge.parent);
        }
      } else {
        GraphOf(side).ForEachChild(
            pair[side], [&](const Edge& edge) { OfferNeighbor(hint, side, edge, edge.reader); });
      }
      if (neighbors_[side].empty()) return;
    }
    PairUp(neighbors_, hint <= Hint::kReaderAlike ? Ties::kPair : Ties::kLeave, [] {});
  }

  /// Follows each hint of each pair, a weaker one only when no surer one is left.
  void Spread() {
    for (std::size_t hint = 0; hint <= static_cast<std::size_t>(weakest_hint_);) {
      if (followed_[hint] == pairs_.size()) {
        ++hint;
        continue;
      }
      Follow(static_cast<Hint>(hint), pairs_[followed_[hint]++]);
      hint = 0;
    }
  }

  Both<const DiffSide*> sides_;
  Both<Column<VertexId, VertexId>*> partners_;
  /// A hash of each vertex's label and its parents' fingerprints. A paired parent in the second
  /// graph contributes its partner's fingerprint, so a vertex below a change keeps the hash of its
  /// counterpart.
  Both<Column<std::uint64_t, VertexId>> wirings_;
  std::vector<Both<VertexId>> pairs_;
  /// For each kind of Hint, how many of `pairs_` it has been tried on.
  std::array<std::size_t, kHints> followed_{};
  Hint weakest_hint_ = Hint::kReaderAlike;
  Candidates neighbors_;
};

}  // namespace

void Match(const DiffSide& before, const DiffSide& after, Matching& matching) {
  Matcher(before, after, matching).Run();
}

}  // namespace phasor
