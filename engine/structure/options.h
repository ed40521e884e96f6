// Which edges a question about structure sees, and how it follows them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace phasor {

struct NamedEdge {
  std::string from;
  std::string to;
};

/// Which edges one question sees. It never changes which nodes count as sources or sinks.
struct EdgeChoice {
  bool skip_control = false;
  /// Those from a NextIteration to a Merge.
  bool skip_back = false;
  /// Hides each of the graph's edges from the one node to the other.
  std::vector<NamedEdge> skipped;
  /// Edges that exist only for this question. The options above never hide them.
  std::vector<NamedEdge> extra;
  /// Ignore a pair that names a missing node, instead of refusing it as `unknown-node`.
  bool drop_invalid = false;
};

enum class Direction : std::uint8_t { kForward, kBackward };
enum class SortKey : std::uint8_t { kName, kId };

}  // namespace phasor
