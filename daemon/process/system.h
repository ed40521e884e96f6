// What the daemon asks of the operating system for the process as a whole.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace phasor {

/// Makes new files private, turns signals about I/O into errors, and tunes the allocator.
void ConfigureProcess();

/// Closes the descriptors inherited from the starting client, so that its pipes can reach EOF.
void CloseInheritedFiles();

/// Forks into the background; the original process exits with 0. Call it before starting threads.
void Detach();

/// Sends a state such as "READY=1" to systemd, if that started this process.
void NotifyServiceManager(std::string_view state);

/// The machine's memory, or less if a control group limits this process, as in a container.
/// /proc and /sys are read under `root`.
std::uint64_t UsableMemoryBytes(const std::filesystem::path& root = "/");
std::uint64_t ResidentBytes();

/// How many files this process may have open.
std::uint32_t OpenFileLimit();

}  // namespace phasor
