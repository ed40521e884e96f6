// Lists what an entry point runs, looking into its functions.
#pragma once

#include <optional>
#include <vector>

#include "engine/memo/analysis.h"
#include "engine/served/bodies.h"
#include "engine/served/flat_graph.h"
#include "engine/served/model.h"

namespace phasor::served {

struct FlattenOptions {
  /// Take every top-level node, needed or not.
  bool every_node = false;
  /// Readers of an If, Case or While read its bodies' results, and the node keeps only what decides
  /// which body runs. The graph then says all that is computed with no function to look into.
  bool lower = false;
  bool open_calls = true;
};

/// Flattens the entry points of one model. Valid until the graph is next changed.
///
/// A recursive function is opened only at its first call. So is every function, if opening each
/// call would give far more nodes than the file has. The other calls stay calls.
class Flattener {
 public:
  Flattener(const Model& model, AnalysisContext context);

  const Model& model() const { return model_; }

  /// The nodes have no names yet; see NameNodes(). Their definitions are valid as long as this is.
  FlatGraph Flatten(const EntryPoint& entry, const FlattenOptions& options);

 private:
  const Model& model_;
  AnalysisContext context_;
  Bodies bodies_;
  std::vector<VertexId> object_nodes_;
  /// The most that one entry point may open, as Body::size counts.
  std::uint64_t budget_;
};

}  // namespace phasor::served
