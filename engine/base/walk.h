// The worklists behind walks over nodes, functions or a function's body.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstddef>
#include <deque>
#include <utility>
#include <vector>

namespace phasor {

/// Visits items first in, first out, and without recursion. A visit may add more.
template <typename Item>
class Walk {
 public:
  /// AddOnce() and Reached() take ids below `capacity`.
  explicit Walk(std::size_t capacity = 0) : reached_(capacity) {}

  void Add(Item item) { pending_.push_back(item); }

  /// Does nothing if the id has been given to AddOnce() before.
  void AddOnce(Item id) {
    if (Reached(id)) return;
    reached_[static_cast<std::size_t>(id)] = true;
    Add(id);
  }

  bool Reached(Item id) const { return reached_[static_cast<std::size_t>(id)]; }
  std::vector<bool> TakeReached() { return std::move(reached_); }

  /// Returns when no item is left. It may be called again after more have been added.
  template <typename Visit>
  void Run(const Visit& visit) {
    while (!pending_.empty()) {
      const Item item = pending_.front();
      pending_.pop_front();
      visit(item);
    }
  }

 private:
  std::deque<Item> pending_;
  std::vector<bool> reached_;
};

/// A Walk that visits each item once, and costs only what it reaches, however large the graph.
template <typename Item>
class SparseWalk {
 public:
  void AddOnce(Item item) {
    if (reached_.insert(item).second) items_.push_back(item);
  }

  bool Reached(Item item) const { return reached_.contains(item); }

  /// Call it once. Returns every item, in the order of their visits.
  template <typename Visit>
  std::vector<Item> Run(const Visit& visit) {
    for (std::size_t next = 0; next != items_.size();) visit(Item(items_[next++]));
    return std::move(items_);
  }

 private:
  std::vector<Item> items_;
  boost::unordered_flat_set<Item> reached_;
};

}  // namespace phasor
