// What `phasor simplify` would leave of a model if it kept a tensor, or cut there.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"

namespace phasor::picture {

enum class Reshape : std::uint8_t { kKeep, kCut };

struct Preview {
  /// The value for `--keep` or `--cut`, with a key for the new signature where one is needed.
  std::string argument;
  /// For `--drop-signature`: the file's other signatures, if one of them stands in the way.
  std::vector<std::string> dropped;
  /// Of the weights. Zero if there are none, or the checkpoint was not read.
  std::uint64_t bytes_before = 0;
  std::uint64_t bytes_after = 0;
  /// The other signatures, if they stay and fewer bytes would be left without them; and how many.
  std::vector<std::string> holders;
  std::uint64_t bytes_without_holders = 0;
  /// At the top level.
  std::uint32_t nodes_before = 0;
  std::uint32_t nodes_after = 0;
};

/// Plans the rewrite itself, at most twice, and refuses as `simplify` would.
Preview PreviewSimplify(Engine& engine, Reshape reshape, std::string_view target);

}  // namespace phasor::picture
