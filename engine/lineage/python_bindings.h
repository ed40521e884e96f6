// A TensorFlow 2 model says twice how to call each signature: by a top-level call, which sessions
// run, and in its object graph, which tf.saved_model.load follows. Fingerprints describe the first.
// In a file that was edited after saving, the second may say something else.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "engine/base/digest.h"
#include "engine/lineage/checkpoint_keys.h"
#include "engine/tensorflow/object_graph.h"

namespace phasor {

class Fingerprints;

struct PythonBinding {
  /// The node behind the signature's outputs. None if it is missing.
  VertexId call;
  /// Hashes the function and captures that Python uses in place of the call's. Zero if they agree.
  Digest difference;
};

/// One for each signature that the object graph has.
std::vector<PythonBinding> CompareBindings(const Graph& graph, Fingerprints& fingerprints,
                                           std::string_view meta_graph,
                                           const tf::ObjectGraph& objects,
                                           const std::map<VertexId, CheckpointKeys>& keys);

}  // namespace phasor
