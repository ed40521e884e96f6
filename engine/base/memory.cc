#include "engine/base/memory.h"

#include <sys/mman.h>

#include <cstdint>

namespace phasor {
namespace {

void Advise(const void* data, std::size_t size, int advice) {
  constexpr std::size_t kPage = 4096;
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(data) % kPage;
  madvise(const_cast<char*>(static_cast<const char*>(data)) - lead, size + lead, advice);
}

}  // namespace

void PreferHugePages(void* data, std::size_t size) {
  constexpr std::size_t kWorthwhile = std::size_t{3} << 20;
  // The whole mapping is advised, because realloc cannot remap one that has been split.
  if (size >= kWorthwhile) Advise(data, size, MADV_HUGEPAGE);
}

void Prefault(std::span<const std::byte> bytes) {
  if (!bytes.empty()) Advise(bytes.data(), bytes.size(), MADV_POPULATE_WRITE);
}

}  // namespace phasor
