// Depth-first orders, and the memo of the last few.
//
// An edit only notes which vertices it touched. The next question compares each one's wiring with
// what it was, so that changing an attribute or the signature costs no search.
#pragma once

#include <cstdint>
#include <list>
#include <span>
#include <vector>

#include "engine/memo/analysis.h"
#include "engine/structure/adjacency.h"
#include "engine/structure/depth_first.h"

namespace phasor {

/// TraversalOptions, with their names looked up.
struct Traversal {
  /// List each node on leaving it, rather than on entering.
  bool post = false;
  Direction direction = Direction::kForward;
  SortKey by = SortKey::kName;
  /// Empty for the whole graph.
  std::vector<VertexId> starts;
  EdgeFilter filter;

  bool operator==(const Traversal&) const = default;
};

class Traversals final : public Analysis {
 public:
  explicit Traversals(AnalysisContext context) : graph_(context.graph), meter_(context.meter) {}

  std::vector<std::string_view> Names(const Traversal& traversal);

  void Invalidate(const Changes& changes) override;
  std::size_t bytes() const override;
  /// Nothing is stored, since searching again is as quick as reading an order from disk.
  void Save(SnapshotWriter& /*writer*/) const override {}
  void Restore(SnapshotReader& /*reader*/) override {}
  void CheckInvariants() override;

 private:
  struct Entry {
    Traversal traversal;
    std::vector<VertexId> nodes;
    VertexSet visited;
  };

  Entry Search(const Traversal& traversal) const;
  void Keep(const Traversal& traversal);
  void DropAffected();
  bool Affects(VertexId touched, bool rewired, const Entry& entry) const;
  std::uint64_t HashWiring(VertexId id) const;

  const Graph& graph_;
  Meter& meter_;
  /// The most recently used first.
  std::list<Entry> entries_;
  /// HashWiring() of each node that an entry lists, as of the last question.
  Column<std::uint64_t, VertexId> wiring_;
  /// The vertices touched since the last question, each once.
  std::vector<VertexId> touched_;
  Column<bool, VertexId> is_touched_;
};

}  // namespace phasor
