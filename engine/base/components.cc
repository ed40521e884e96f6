#include "engine/base/components.h"

namespace phasor {

std::vector<std::uint32_t> LocalGraph::CycleThrough(std::uint32_t vertex) const {
  std::vector<std::uint32_t> child(size(), kNoParent);
  std::vector<std::uint32_t> queue = {vertex};
  for (std::size_t next = 0; child[vertex] == kNoParent; ++next) {
    const std::uint32_t at = queue[next];
    for (std::uint32_t i = 0; i < Degree(at); ++i) {
      const std::uint32_t parent = Parent(at, i);
      if (parent == kNoParent || child[parent] != kNoParent) continue;
      child[parent] = at;
      queue.push_back(parent);
    }
  }
  std::vector<std::uint32_t> cycle = {vertex};
  do {
    cycle.push_back(child[cycle.back()]);
  } while (cycle.back() != vertex);
  return cycle;
}

}  // namespace phasor
