// Pictures in Graphviz's DOT language.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/picture/picture.h"

namespace phasor::picture {

/// Past these, Graphviz takes minutes and nobody can read the result.
inline constexpr std::uint32_t kMaxDotBoxes = 1000;
inline constexpr std::uint32_t kMaxDotArrows = 4000;

/// With nothing set: the phases, or every node of a graph that has no analyzers.
struct DotRequest {
  /// As in a SliceRequest.
  std::vector<std::string> around;
  std::uint32_t depth = 1;
  std::string why;
  /// As for DrawScope(), where "/" is the top. Empty for none.
  std::string scope;
};

/// Names appear only as the text of labels. A picture past the limits is `too-large`.
std::string DrawDot(Engine& engine, const DotRequest& request);

}  // namespace phasor::picture
