// A batch that removes or rewires a large part of a graph, as a rewrite does.
//
// Edits that are applied singly find each node by name, and save all that they overwrite in case
// the batch is refused. Here removals and rewirings are held by id, and wait until it is certain
// that it will not be. They then go through memory once, in order.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/edit/batch.h"
#include "engine/order/order.h"

namespace phasor {

/// Gives a data input another source.
struct Rewiring {
  VertexId reader;
  std::uint32_t slot;
  Link input;
};

/// Its ids are those of one graph, as it is before the edit.
struct BulkEdit {
  /// Nothing if the batch has few removals and rewirings, or names what they cannot be made from.
  static std::optional<BulkEdit> Read(const Graph& graph, std::string_view batch);
  /// The batch that does the same. If this Suits(), Read() gives it back; if not, nothing that
  /// does.
  std::string Write(const Graph& graph) const;

  bool empty() const { return removed.empty() && rewired.empty() && rest.empty(); }
  /// False if it is too small to pay, or applying `rest` first could change its meaning.
  bool Suits(const Graph& graph) const;
  /// Once `rest` is applied: true if nothing else can be refused.
  bool IsCertain(const Graph& graph, const Order& order) const;
  /// Makes the rewirings and removals. It cannot be undone.
  void Carry(Graph& graph) const;

  /// Both by ascending id, and then slot.
  std::vector<VertexId> removed;
  std::vector<Rewiring> rewired;
  /// Every other edit. A connect here must be from a node that it adds, which Read() cannot find.
  Batch rest;
};

}  // namespace phasor
