#include "engine/structure/traversals.h"

#include <boost/container_hash/hash.hpp>

namespace phasor {
namespace {

constexpr std::size_t kMostEntries = 16;
/// The memoized searches together may hold this many times the graph's nodes.
constexpr std::size_t kMostCopies = 6;

}  // namespace

std::vector<std::string_view> Traversals::Names(const Traversal& traversal) {
  if (!traversal.filter.extra.empty() || !traversal.filter.skipped.empty()) {
    return NameViews(graph_, Search(traversal).nodes);
  }
  DropAffected();
  const auto found = std::ranges::find(entries_, traversal, &Entry::traversal);
  if (found == entries_.end()) {
    Keep(traversal);
    meter_.recomputed += entries_.front().nodes.size();
  } else {
    entries_.splice(entries_.begin(), entries_, found);
    ++meter_.hits;
  }
  return NameViews(graph_, entries_.front().nodes);
}

Traversals::Entry Traversals::Search(const Traversal& traversal) const {
  const std::size_t node_count = graph_.Count(VertexKind::kNode);
  const Adjacency adjacency(graph_, traversal.direction, traversal.filter);
  DepthFirst search(graph_.capacity(), meter_);
  std::vector<VertexId> nodes;

  const auto sort = [&](std::span<VertexId> some) { SortNodes(graph_, traversal.by, some); };
  const auto search_from = [&](std::vector<VertexId> starts) {
    search.Search(
        std::move(starts), [&](VertexId node, const auto& add) { adjacency.ForEach(node, add); },
        sort,
        [&](VertexId node) {
          if (!traversal.post) nodes.push_back(node);
        },
        [&](VertexId node) {
          if (traversal.post) nodes.push_back(node);
        });
  };
  if (!traversal.starts.empty()) {
    search_from(traversal.starts);
    return {traversal, std::move(nodes), std::move(search).visited()};
  }

  nodes.reserve(node_count);
  std::vector<VertexId> terminals = adjacency.Terminals();
  sort(terminals);
  search_from(std::move(terminals));
  // TensorFlow stops here, and so omits what only a skipped edge or an endless loop leads to.
  if (nodes.size() < node_count) {
    std::vector<VertexId> missed;
    ForEachNode(graph_, [&](VertexId node) {
      if (!search.visited().Has(node)) missed.push_back(node);
    });
    sort(missed);
    search_from(std::move(missed));
  }
  return {traversal, std::move(nodes), std::move(search).visited()};
}

void Traversals::Keep(const Traversal& traversal) {
  entries_.push_front(Search(traversal));
  wiring_.GrowTo(graph_.capacity());
  entries_.front().visited.ForEach([&](VertexId node) { wiring_.Edit(node) = HashWiring(node); });
  is_touched_.GrowTo(graph_.capacity());

  std::size_t room = kMostCopies * graph_.Count(VertexKind::kNode);
  auto end = entries_.begin();
  for (std::size_t i = 0; i < kMostEntries && end != entries_.end() && end->nodes.size() <= room;
       ++i, ++end) {
    room -= end->nodes.size();
  }
  entries_.erase(end, entries_.end());
}

void Traversals::Invalidate(const Changes& changes) {
  if (entries_.empty()) return;
  for (const VertexId id : changes.touched) {
    is_touched_.GrowTo(static_cast<std::size_t>(id) + 1);
    if (!std::exchange(is_touched_.Edit(id), true)) touched_.push_back(id);
  }
}

void Traversals::DropAffected() {
  wiring_.GrowTo(is_touched_.size());
  for (const VertexId id : touched_) {
    is_touched_.Edit(id) = false;
    if (entries_.empty()) continue;
    const std::uint64_t wiring = HashWiring(id);
    const bool rewired = std::exchange(wiring_.Edit(id), wiring) != wiring;
    entries_.remove_if([&](const Entry& entry) { return Affects(id, rewired, entry); });
  }
  ClearScratch(touched_);
}

bool Traversals::Affects(VertexId touched, bool rewired, const Entry& entry) const {
  const Traversal& traversal = entry.traversal;
  if (entry.visited.Has(touched)) return rewired;
  if (!graph_.Exists(touched) || !graph_.IsNode(touched)) return false;
  if (traversal.starts.empty()) return true;

  // The search did not reach this node. Would it now? An edge belongs to its reader, so going
  // backward only an edge that has stopped being a back edge can make it so.
  const bool forward = traversal.direction == Direction::kForward;
  if (!forward && !traversal.filter.skip_back) return false;
  bool reached = false;
  Adjacency(graph_, forward ? Direction::kBackward : Direction::kForward, traversal.filter)
      .ForEach(touched, [&](VertexId before) { reached |= entry.visited.Has(before); });
  return reached;
}

/// Covers all that a search reads of a vertex. The serial stands for the name, which never changes.
std::uint64_t Traversals::HashWiring(VertexId id) const {
  if (!graph_.Exists(id) || !graph_.IsNode(id)) return 0;
  const Vertex& node = graph_[id];
  std::size_t hash = 0;
  boost::hash_combine(hash, node.serial << 2 | (node.op_class == tf::OpClass::kMerge ? 1 : 0) |
                                (node.op_class == tf::OpClass::kNextIteration ? 2 : 0));
  for (const Edge& edge : graph_.Inputs(id)) {
    boost::hash_combine(hash, static_cast<std::uint64_t>(edge.source) << 1 |
                                  (edge.kind == EdgeKind::kControl ? 1 : 0));
  }
  return hash;
}

std::size_t Traversals::bytes() const {
  std::size_t bytes = wiring_.bytes() + is_touched_.bytes();
  for (const Entry& entry : entries_) {
    bytes += entry.nodes.size() * sizeof(VertexId) + entry.visited.bytes();
  }
  return bytes;
}

void Traversals::CheckInvariants() {
  DropAffected();
  for (const Entry& entry : entries_) {
    if (Search(entry.traversal).nodes == entry.nodes) continue;
    Refuse(ErrorKind::kStorage, "a memoized traversal differs from a fresh one");
  }
}

}  // namespace phasor
