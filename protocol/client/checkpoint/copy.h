// Writes a checkpoint again, with only some of its tensors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "protocol/client/checkpoint/checkpoint.h"
#include "protocol/client/options.h"

namespace phasor::client {

/// Writes an index and one shard under the prefix `to`, whose folder must exist, and returns their
/// bytes. Values pass from file to file with their CRCs and slices, and never into memory. A key
/// that the checkpoint lacks is refused first. A failed write throws filesystem_error.
std::uint64_t CopyCheckpoint(const Checkpoint& from, std::span<const std::string> keys,
                             const std::filesystem::path& to, const Progress& progress);

}  // namespace phasor::client
