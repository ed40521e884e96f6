// How many nodes a load has added, changed and removed: the numbers that a diff gives.
//
// A load compares nodes by name and spelling. A diff sees through renames, devices and function
// names, and sees changes to function bodies and weights, but costs the size of both graphs.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/load/load.h"

namespace phasor {

/// Tells whether counting by name is exact, so that a large graph need not be diffed.
class CountByName {
 public:
  /// Construct it before the load changes anything.
  explicit CountByName(const Graph& graph);

  /// True if a diff would give the report's numbers: the load has only added nodes, or only removed
  /// some, or only given some other attributes or ops. Call it before the load commits.
  bool Suffices(const Graph& graph, const LoadReport& report,
                std::span<const VertexId> changed) const;

 private:
  std::vector<DefinitionId> definitions_;
};

/// Replaces the report's numbers of added, changed and removed nodes, and counts the renamed.
void CountByDiff(Engine& before, Engine& after, LoadReport& report);

}  // namespace phasor
