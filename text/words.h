// Small helpers for the words that users type.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace phasor {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

/// The pieces between separators, without the empty ones.
std::vector<std::string_view> Split(std::string_view text, char separator);

/// Without a byte-order mark, and without white space at either end.
std::string_view Trimmed(std::string_view text);

/// The end of a message: "; did you mean 'x'?" if one of `known` is close, else `otherwise`.
std::string DidYouMean(std::string_view typed, std::span<const std::string_view> known,
                       std::string_view otherwise = "");

/// "tableInitializers" with '_' gives "table_initializers".
std::string SeparateWords(std::string_view camel_case, char separator);

}  // namespace phasor
