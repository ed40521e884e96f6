#include "engine/base/memory.h"

#include <sys/mman.h>

#include <cstdint>

namespace phasor {

void PreferHugePages(void* data, std::size_t size) {
  constexpr std::size_t kWorthwhile = std::size_t{3} << 20;
  constexpr std::size_t kPage = 4096;
  if (size < kWorthwhile) return;
  // The whole mapping is advised, because realloc cannot remap one that has been split.
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(data) % kPage;
  madvise(static_cast<char*>(data) - lead, size + lead, MADV_HUGEPAGE);
}

}  // namespace phasor
