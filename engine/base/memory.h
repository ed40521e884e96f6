// Hints against the two main costs on a large graph: cache misses and page faults.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace phasor {

/// Starts to fetch the cache line. The address need not be valid.
inline void PrefetchLine(const void* address) {
  __builtin_prefetch(address);
  // GCC deletes a loop or a call that does nothing but prefetch.
  asm volatile("");
}

/// Prefetches the first few cache lines. The hardware prefetcher handles the rest.
template <typename T>
void PrefetchStart(std::span<T> items) {
  for (std::size_t at = 0; at < std::min<std::size_t>(items.size_bytes() + 63, 320); at += 64) {
    PrefetchLine(reinterpret_cast<const char*>(items.data()) + at);
  }
}

/// Asks for huge pages for a large block from malloc. Page faults dominate the cost of filling one.
void PreferHugePages(void* data, std::size_t size);

template <typename Container>
void ReserveHuge(Container& container, std::size_t count) {
  container.reserve(count);
  PreferHugePages(container.data(), container.capacity() * sizeof(typename Container::value_type));
}

/// Empties a scratch container, and gives back what an unusually large batch made it allocate.
template <typename Container>
void ClearScratch(Container& scratch) {
  constexpr std::size_t kKeptCapacity = 1 << 14;
  if (scratch.capacity() > kKeptCapacity) Container().swap(scratch);
  scratch.clear();
}

}  // namespace phasor
