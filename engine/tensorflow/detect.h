// Tells what a file is from its contents.
#pragma once

#include <optional>
#include <string_view>

#include "engine/tensorflow/text_forms.h"

namespace phasor::tf {

/// Whether the start of the file is free of the control characters that binary protobuf is full of.
bool LooksLikeText(std::string_view bytes);

/// Which of GraphDef, MetaGraphDef and SavedModel a binary file is, or was before it was truncated
/// or damaged. Looks at a bounded sample.
std::optional<Message> GuessBinaryMessage(std::string_view bytes);

/// For a file that did not load: says what it is and what to do, if it is a commonly confused
/// format.
std::optional<std::string_view> ExplainForeignFile(std::string_view bytes);

}  // namespace phasor::tf
