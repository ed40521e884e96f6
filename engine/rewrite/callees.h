// What each call would be replaced by, or why it cannot be.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/rewrite/draft.h"
#include "engine/tensorflow/instantiate.h"

namespace phasor::rewrite {

/// A count of nodes and bytes. Addition saturates, since nested calls can multiply without bound.
struct GraphSize {
  std::uint64_t nodes = 0;
  std::uint64_t bytes = 0;

  void Add(GraphSize more);
};

struct Callee {
  /// Why the call cannot be inlined; empty if it can.
  std::string obstacle;
  tf::Instance body;
  /// The nodes that must have run for the call to be done, besides those that give its results.
  std::vector<tf::Instance::Source> must_run;
  bool writes = false;
  /// `own` is the size of the body alone, and `whole` its size with every nested call inlined.
  GraphSize own;
  GraphSize whole;
};

class Callees {
 public:
  /// With `inlines_marked`, a function that asks to stay whole does so only if it needs XLA.
  Callees(Draft& draft, bool protect, bool inlines_marked);

  /// Null if the node is not a call. Valid as long as this object.
  const Callee* Of(VertexId node);

 private:
  void MeasureLibrary();
  Callee Prepare(tf::Definition call, const tf::FunctionRef& function);
  void FindWhatMustRun(Callee& callee);

  Draft& draft_;
  Library& library_;
  bool protect_;
  bool inlines_marked_;
  /// Has no entry for a function that leads to recursion.
  std::map<VertexId, GraphSize> bulks_;
  std::map<std::uint32_t, Callee> by_definition_;
};

}  // namespace phasor::rewrite
