#include "engine/base/error.h"

#include <array>

namespace phasor {

std::string_view KindName(ErrorKind kind) {
  static constexpr std::array kNames = {"unexpected-placeholder",
                                        "unexpected-table",
                                        "missing-function",
                                        "bad-table-initializer",
                                        "initializer-needs-placeholder",
                                        "initializer-needs-table",
                                        "unknown-graph",
                                        "graph-exists",
                                        "unknown-node",
                                        "in-use",
                                        "cycle",
                                        "not-ready",
                                        "conflict",
                                        "bad-edit",
                                        "bad-file",
                                        "bad-control-flow",
                                        "too-large",
                                        "storage",
                                        "usage"};
  static_assert(kNames.size() == static_cast<std::size_t>(ErrorKind::kUsage) + 1);
  return kNames[static_cast<std::size_t>(kind)];
}

}  // namespace phasor
