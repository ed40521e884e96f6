// libprotobuf's view of data/*.proto, built on first use: only the text and JSON forms need it.
// These throw a `bad-file` or `too-large` Refusal, and are safe from any thread.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "engine/tensorflow/schema.h"

namespace phasor::tf::reflection {

struct TextError {
  /// Counted from 0, with a tab reaching to the next multiple of 8.
  int line = 0;
  int column = 0;
  std::string message;
};

/// Appends the binary form to `out`.
std::optional<TextError> ParseText(const MessageType& type, std::string_view text,
                                   std::string& out);
/// Appends the text form to `out`, indented by `level` steps.
void PrintText(const MessageType& type, std::string_view bytes, int level, std::string& out);

/// Whether a string is the same between quotes in the text form.
inline bool NeedsNoEscapes(std::string_view text) {
  return std::ranges::all_of(
      text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\'' && c != '\\'; });
}

/// On failure, these return libprotobuf's own message.
std::expected<std::string, std::string> ParseJson(const MessageType& type, std::string_view json);
std::expected<std::string, std::string> PrintJson(const MessageType& type, std::string_view bytes);

}  // namespace phasor::tf::reflection
