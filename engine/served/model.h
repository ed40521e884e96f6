// The ways in which a graph can be called: its signatures, or the functions that it exposes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/tensorflow/object_graph.h"

namespace phasor::served {

/// An input or an output.
struct Port {
  std::string name;
  std::vector<Endpoint> tensors;
};

/// A function of what `tf.saved_model.load` returns.
struct ExposedFunction {
  /// The attributes that lead to it, such as `encoder/predict`.
  std::string name;
  /// In the library, one for each set of argument types.
  std::vector<std::string_view> traces;
};

struct EntryPoint {
  /// Empty for a signature that is not one of the file's, and for several functions together.
  std::string key;
  /// Its inputs and outputs are the graph's own, and are not listed here.
  bool in_force = false;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<ExposedFunction> functions;
};

/// Valid until the graph is next changed.
class Model {
 public:
  explicit Model(const Graph& graph);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model() = default;

  const Graph& graph() const { return graph_; }
  const tf::Envelope& envelope() const { return envelope_; }

  /// The signature in force; or, of a model that has none, all its functions.
  const EntryPoint& main() const { return main_; }
  /// The file's signatures, or else each function, in order of their keys.
  std::span<const EntryPoint> entries() const { return entries_; }
  /// Null if there is no such key.
  const EntryPoint* Find(std::string_view key) const;
  /// What a loader runs before the model serves, besides restoring the checkpoint.
  std::span<const VertexId> init_ops() const { return init_ops_; }
  /// Only for a model with no signature.
  const tf::ObjectGraph& objects() const { return objects_; }

  std::vector<Port> InputsOf(const EntryPoint& entry) const;
  std::vector<Port> OutputsOf(const EntryPoint& entry) const;

 private:
  bool IsInForce(const EntryPoint& entry) const;

  const Graph& graph_;
  tf::Envelope envelope_;
  tf::ObjectGraph objects_{""};
  EntryPoint main_ = {.in_force = true};
  std::vector<EntryPoint> entries_;
  std::vector<VertexId> init_ops_;
};

}  // namespace phasor::served
