// What a file states about the tensors of a graph.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/picture/picture.h"
#include "engine/served/model.h"

namespace phasor::picture {

/// Nothing if the op, or an attribute that decides it, is not known.
std::optional<std::int32_t> StatedOutputCount(const Graph& graph, VertexId node);

class TensorTypes {
 public:
  /// `graph` is the model's own, or one of its served graphs.
  TensorTypes(const served::Model& model, const Graph& graph);
  TensorTypes(Engine& top, const Graph& graph);

  const Graph& graph() const { return graph_; }

  /// Such as "float[?,3]", or "float[unknown]".
  std::string Of(Endpoint tensor) const;
  Tensor Describe(Endpoint tensor) const;
  /// Where the op does not say how many it has, they go up to the last that is read.
  Listed<Tensor> OutputsOf(VertexId node, std::size_t most) const;

 private:
  const Graph& graph_;
  std::int32_t producer_;
  std::map<std::string, std::vector<std::int64_t>> in_signatures_;
};

}  // namespace phasor::picture
