// Turns a file in protobuf's text or JSON form into the binary form.
#pragma once

#include <string>
#include <string_view>

#include "engine/tensorflow/text_forms.h"

namespace phasor::tf {

struct Converted {
  /// A GraphDef, a MetaGraphDef or a SavedModel.
  Message type;
  std::string bytes;
};

/// Whether the first word, comments aside, is a field of one of those messages.
bool BeginsAsTextGraph(std::string_view bytes);

/// Tells the message from its first field. Throws a `bad-file` or `too-large` Refusal.
/// Besides the result, it needs memory for only a few nodes at a time.
Converted ConvertText(std::string_view text);

}  // namespace phasor::tf
