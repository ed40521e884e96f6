// Mends one edge that points backward, by the ordered two-way search of Haeupler et al. (2012).
// Searches follow only edges that point forward, so the batch's other edges can wait their turn.
#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <ranges>

#include "engine/order/loops.h"
#include "engine/order/order.h"

namespace phasor {
namespace {

template <typename T>
using FewOf = boost::container::small_vector<T, 16>;

constexpr std::uint8_t kForward = 1;
constexpr std::uint8_t kBackward = 2;

}  // namespace

/// Visits loops and single vertices from `start` towards `bound`, nearest in the order first.
class Order::Search {
 public:
  Search(Order& order, std::uint8_t direction, VertexId start, VertexId bound)
      : order_(order), direction_(direction), bound_(Rank(bound)) {
    Reach(start);
  }
  ~Search() {
    for (const VertexId unit : scanned_) order_.marks_.Edit(unit) = 0;
    for (const auto& [rank, unit] : frontier_) order_.marks_.Edit(unit) = 0;
  }
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  bool done() const { return frontier_.empty(); }
  /// It has reached something that the opposite search has reached too.
  bool met() const { return met_; }
  VertexId nearest() const { return frontier_.front().second; }
  /// The work done, once the nearest unit is scanned.
  std::uint64_t cost() const {
    const Vertex& vertex = order_.graph_[nearest()];
    return work_ + (direction_ == kForward ? vertex.reader_count : vertex.edge_count);
  }
  const FewOf<VertexId>& scanned() const { return scanned_; }

  void Scan() {
    std::ranges::pop_heap(frontier_, std::greater());
    const auto [rank, unit] = frontier_.back();
    frontier_.pop_back();
    scanned_.push_back(unit);
    const std::uint64_t before = work_;
    const auto follow = [&, from = rank](const Edge& edge) {
      ++work_;
      const VertexId other = order_.UnitOf(direction_ == kForward ? edge.reader : edge.parent);
      if (edge.IsDependency() && Rank(other) > from && Rank(other) <= bound_) Reach(other);
    };
    for (VertexId id = unit; id != VertexId::kNone; id = order_.NextMember(id), ++work_) {
      if (direction_ == kForward) {
        order_.graph_.ForEachChild(id, follow);
      } else {
        std::ranges::for_each(order_.graph_.Edges(id), follow);
      }
    }
    order_.work_ += work_ - before;
  }

 private:
  std::uint64_t Rank(VertexId unit) const {
    return direction_ == kForward ? order_.Label(unit) : ~order_.Label(unit);
  }

  void Reach(VertexId unit) {
    std::uint8_t& marks = order_.marks_.Edit(unit);
    if ((marks & direction_) != 0) return;
    met_ |= marks != 0;
    marks |= direction_;
    frontier_.emplace_back(Rank(unit), unit);
    std::ranges::push_heap(frontier_, std::greater());
  }

  Order& order_;
  std::uint8_t direction_;
  std::uint64_t bound_;
  FewOf<std::pair<std::uint64_t, VertexId>> frontier_;
  FewOf<VertexId> scanned_;
  std::uint64_t work_ = 0;
  bool met_ = false;
};

void Order::RepairOrder(const Edge& edge) {
  const VertexId first = UnitOf(edge.reader);
  const VertexId last = UnitOf(edge.parent);
  if (first == last) {
    if (LoopOf(first) == VertexId::kNone) return MergeLoop(first, last);
    if (!ClosesLoops(graph_, edge)) changed_loops_.push_back(first);
    return;
  }
  {
    Search forward(*this, kForward, first, last);
    Search backward(*this, kBackward, last, first);
    const auto met = [&] { return forward.met() || backward.met(); };
    while (!met() && !forward.done() && !backward.done() &&
           Label(forward.nearest()) < Label(backward.nearest())) {
      (forward.cost() <= backward.cost() ? forward : backward).Scan();
    }
    if (!met()) {
      // Every vertex that the searches have not scanned is on the right side of `pivot`, so the
      // scanned ones can be moved next to it.
      const VertexId pivot = forward.done() ? Next(LastMember(last)) : forward.nearest();
      FewOf<VertexId> moved;
      const auto gather = [&](VertexId unit) {
        for (; unit != VertexId::kNone; unit = NextMember(unit)) moved.push_back(unit);
      };
      for (const VertexId unit : std::views::reverse(backward.scanned())) {
        if (!forward.done() && Label(unit) > Label(pivot)) gather(unit);
      }
      std::ranges::for_each(forward.scanned(), gather);
      MoveBefore(pivot, {moved.data(), moved.size()});
      return;
    }
  }
  MergeLoop(first, last);
}

void Order::MergeLoop(VertexId first, VertexId last) {
  std::vector<VertexId> loop;
  std::vector<VertexId> downstream;
  {
    Search forward(*this, kForward, first, last);
    Search backward(*this, kBackward, last, first);
    while (!forward.done()) forward.Scan();
    while (!backward.done()) backward.Scan();
    for (const VertexId unit : forward.scanned()) {
      std::vector<VertexId>& into = (marks_[unit] & kBackward) != 0 ? loop : downstream;
      for (VertexId id = unit; id != VertexId::kNone; id = NextMember(id)) into.push_back(id);
    }
  }
  // The loop gathers where `last` is, and what it feeds follows it.
  const VertexId pivot = Next(loop.back());
  MoveBefore(pivot, loop);
  MoveBefore(pivot, downstream);
  SetLoop(loop);
  changed_loops_.push_back(loop.front());
}

}  // namespace phasor
