// Writes a draft that has been frozen as a GraphDef, with its inputs and outputs named by their
// keys.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/rewrite/passes.h"
#include "engine/rewrite/saver.h"

namespace phasor::rewrite {

/// An input or an output.
struct FrozenEnd {
  std::string key;
  Endpoint tensor;
};

/// The nodes that have a role in a frozen graph.
struct FrozenNodes {
  std::vector<FrozenEnd> inputs;
  std::vector<FrozenEnd> outputs;
  std::vector<VertexId> initializers;
  /// The Consts whose values are in the checkpoint.
  std::map<VertexId, SavedSlice> restored;
  /// The Consts that hold the path of a file.
  std::map<VertexId, std::string> assets;
};

std::vector<VertexId> NodesOf(const std::vector<FrozenEnd>& ends);

/// The key, with each character that TensorFlow refuses in a node's name replaced.
std::string AsNodeName(std::string_view key);

/// Fills all of `frozen` but its report. Refuses a variable that a remaining function makes.
void WriteFrozenFile(Job& job, const FrozenNodes& nodes, FrozenGraph& frozen);

/// Makes the report tell the difference between `graph` and the frozen one, in lists of at most
/// `limit` names.
void ReportFrozenFile(const Graph& graph, std::size_t limit, FrozenGraph& frozen);

}  // namespace phasor::rewrite
