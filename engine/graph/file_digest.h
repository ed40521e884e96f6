// How the digests that a load reads from a model's files are told from those that users declare.
#pragma once

#include <string_view>

namespace phasor {

inline constexpr std::string_view kVariablesPrefix = "variables:";
inline constexpr std::string_view kAssetsPrefix = "assets:";

inline bool IsFileDigest(std::string_view digest) {
  return digest.starts_with(kVariablesPrefix) || digest.starts_with(kAssetsPrefix);
}

}  // namespace phasor
