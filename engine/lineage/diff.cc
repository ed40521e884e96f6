#include "engine/lineage/diff.h"

#include <stdexcept>

namespace phasor {

GraphDiff Diff(Engine& /*before*/, Engine& /*after*/) {
  throw std::logic_error("diff is not built yet");
}

}  // namespace phasor
