// Starts the daemon's process, and tells when it is gone.
#pragma once

#include <kj/io.h>

#include <cstdint>
#include <filesystem>

#include "protocol/home.h"

namespace phasor::client {

/// Starts a daemon, and returns once one listens in `home`. The new process inherits no open files,
/// and only the environment variables that concern it. An empty `program` means the `phasord`
/// beside this executable. Throws `no-daemon`.
void StartDaemon(const Home& home, std::filesystem::path program);

/// The same for a daemon that has no home, and serves only the socket that is returned.
kj::AutoCloseFd StartPrivateDaemon(std::filesystem::path program);

/// A descriptor that becomes readable when the daemon has ended; negative if it cannot be had.
kj::AutoCloseFd WatchProcess(std::uint32_t pid);

}  // namespace phasor::client
