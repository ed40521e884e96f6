// What a model really runs, for someone who was handed it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "engine/graph/graph.h"

namespace phasor {

struct ServedOp {
  std::string op;
  /// It stops at 2^62, since nested calls can multiply without bound.
  std::uint64_t nodes = 0;
};

struct ServedFunction {
  std::string name;
  /// Such as "float[?,3], bool[]". Those of several traces are joined by " | ".
  std::string argument_types;
};

/// A layer or a weight.
struct SizedPart {
  std::string name;
  /// Of a layer, that of each tensor that leaves it.
  std::string type;
  /// Of a layer, that of the weights that it reads.
  std::uint64_t bytes = 0;
};

struct ModelSummary {
  /// Of the served graph, commonest first. A body counts once for each node that names it.
  std::vector<ServedOp> ops;
  /// Only of a model with no signature.
  std::vector<ServedFunction> functions;
  /// The dequeues and iterator reads that the outputs need, sorted.
  std::vector<std::string> feed_points;
  /// The first few, from the inputs down.
  std::vector<SizedPart> layers;
  std::uint32_t layer_count = 0;

  std::uint64_t weight_bytes = 0;
  /// Of the weights that some signature reads.
  std::uint64_t served_weight_bytes = 0;
  std::vector<SizedPart> largest_weights;
  /// If it is not empty, why the weights are not known.
  std::string weights_unread;
};

ModelSummary SummarizeModel(Engine& engine);

/// "float[?,3]", or "float[unknown]" without a shape. A type that is not known is "?".
std::string TypeText(std::optional<tf::DataType> type,
                     const std::optional<std::vector<std::int64_t>>& shape);
/// Nothing if the op, or an attribute that decides it, is not known.
std::optional<tf::DataType> TypeOf(const Graph& graph, Endpoint tensor);

}  // namespace phasor
