// What TensorFlow's loaders run before a model serves: the saver's restore op, then the init op.
#pragma once

#include <string_view>
#include <vector>

namespace phasor::tf {

/// Names of tensors or nodes, as the file writes them. Empty where the model has no such thing.
struct LoaderSteps {
  /// Fed with the checkpoint's path.
  std::string_view checkpoint_path;
  std::string_view save_op;
  std::string_view restore_op;
  /// The init op, main op or legacy init op. A model with none of them gets what
  /// `tf.saved_model.load` runs then: the initializers of its local variables and tables.
  std::vector<std::string_view> init_ops;
};

/// `meta_graph` is an Envelope's `meta_graph_rest`, and must outlive the result.
LoaderSteps ReadLoaderSteps(std::string_view meta_graph);

}  // namespace phasor::tf
