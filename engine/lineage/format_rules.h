// The one list of what fingerprints and diffs may ignore in a model, and why. Whatever it does not
// name counts byte for byte, and so do fields that this release does not know.
//
// It follows TensorFlow's three loaders: LoadSavedModel in C++, which TensorFlow Serving uses; the
// session loader of version 1; and tf.saved_model.load.
//
// Beside the model's file, `variables/`, `assets/` and a .meta file's checkpoint count. These do
// not:
//   assets.extra/       No loader reads it. Serving's warm-up requests only exercise the model.
//   fingerprint.pb      Hashes of the other files, and an id that is new at each save.
//   debug/              Stack traces for error messages.
//   keras_metadata.pb   Read only by Keras, to rebuild layers from Python classes.
#pragma once

#include <cstdint>
#include <string_view>

#include "engine/tensorflow/op_facts.h"
#include "engine/tensorflow/schema.h"

namespace phasor {

/// How a field outside the nodes and functions is compared.
enum class Treatment : std::uint8_t {
  kAsWritten,
  kIgnored,
  /// Compared, but not as part of the message that holds it.
  kApart,
  // The field is a reference. What it refers to is compared in its place.
  kNodeName,
  kFunctionName,
  kObjectId,
};

Treatment TreatmentOf(const tf::MessageType& message, const tf::FieldType& field);

/// For an attribute of a node, a function or an argument. `op` is null except for a known op.
bool IsIgnoredAttr(const tf::Attr& attr, const tf::OpFacts* op);

}  // namespace phasor
