// A served graph in which a fingerprint changes only if the value can.
#pragma once

#include <set>
#include <string>

#include "engine/served/served_graph.h"

namespace phasor::served {

/// Builds such graphs for the entry points of one model. Valid until the engine's next batch.
///
/// Branches and loops are lowered, and the control edges that ValueEdges rejects are left out. What
/// uses a written resource reads its writers instead, through a back edge, since they use it too.
class ValueGraphs {
 public:
  explicit ValueGraphs(Engine& engine);

  const Model& model() const { return flattener_.model(); }
  /// The shared names of the model's resources, but for tables, whose names end in counters.
  std::set<std::string_view> ResourceNames() const;

  /// A resource whose contents are known is known by them alone, unless `keep_names`.
  ServedGraph Build(const EntryPoint& entry, bool every_node, bool keep_names);

 private:
  Engine& engine_;
  Flattener flattener_;
  Contents contents_;
};

/// Points the readers of each Identity that only hands a value on, and the outputs, at that value.
/// `served` comes from ValueGraphs::Build().
void BypassIdentities(ServedGraph& served);

}  // namespace phasor::served
