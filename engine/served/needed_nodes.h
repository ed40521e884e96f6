// The top-level nodes that some tensors need.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "engine/served/model.h"

namespace phasor::served {

/// The walk stops at a tensor that is fed, unless it has a default, and goes from a replacement to
/// its needs, and from a table to its initializers.
class NeededNodes {
 public:
  /// Begins with the entry point's inputs, outputs and analyzers, and what a loader runs for it.
  NeededNodes(const Model& model, const EntryPoint& entry);

  void Add(Endpoint tensor);
  /// Adds those too that neither the init op runs nor a needed table has.
  void AddEveryInitializer();
  void AddEveryNode();

  /// In the order in which they were reached.
  std::span<const VertexId> nodes() const { return nodes_; }
  std::span<const VertexId> replacements() const { return replacements_; }
  /// False if all that is needed of the node is fed or replaced.
  bool Runs(VertexId node) const { return marks_[std::to_underlying(node)] == Mark::kRuns; }

 private:
  enum class Mark : std::uint8_t { kNone, kNamed, kRuns };

  void Reach(Endpoint tensor);
  void Note(VertexId node, Mark mark);

  const Graph& graph_;
  bool in_force_;
  /// Those of a signature that is not in force.
  std::set<std::pair<VertexId, std::int32_t>> fed_;
  std::vector<Mark> marks_;
  std::vector<VertexId> nodes_;
  std::vector<VertexId> replacements_;
  std::vector<Endpoint> stack_;
};

}  // namespace phasor::served
