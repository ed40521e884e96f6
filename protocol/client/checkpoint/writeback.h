#pragma once

#include <fcntl.h>

#include <cstdint>

namespace phasor::client {

/// Call it when a file that will be synced has grown from `before` bytes to `after`. It starts
/// writing each whole MiB to disk, so that the sync finds little left to wait for. That is only a
/// hint: the sync reports any failure.
inline void KeepDiskBusy(int fd, std::uint64_t before, std::uint64_t after) {
  constexpr std::uint64_t kStep = 1 << 20;
  const auto start = static_cast<off_t>(before / kStep * kStep);
  const auto end = static_cast<off_t>(after / kStep * kStep);
  if (end > start) sync_file_range(fd, start, end - start, SYNC_FILE_RANGE_WRITE);
}

}  // namespace phasor::client
