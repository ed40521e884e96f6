// Protobuf's text and JSON forms of TensorFlow's messages. Safe from any thread.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.h"

namespace phasor::tf {

enum class Message : std::uint8_t {
  kAttrValue,
  kNodeDef,
  kFunctionDef,
  kGraphDef,
  kMetaGraphDef,
  kSavedModel,
};

/// From the binary form. Fields that these forms cannot hold are refused, never dropped.
Result<std::string> ToText(Message type, std::string_view bytes);
Result<std::string> ToJson(Message type, std::string_view bytes);
/// As ToJson() of each NodeDef, but with a space after each comma and colon, and much faster for
/// many. A long result has room to grow by a few bytes in place.
std::vector<Result<std::string>> NodesToJson(std::span<const std::string_view> nodes);

/// To the canonical binary form. Malformed JSON is `bad-edit`, with the place.
Result<std::string> FromJson(Message type, std::string_view json);

}  // namespace phasor::tf
