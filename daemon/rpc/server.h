// Serves a home's graphs on its socket, from the first connection to a clean stop.
#pragma once

#include <cstdint>
#include <optional>

#include "daemon/graphs/registry.h"
#include "daemon/process/home_lock.h"
#include "protocol/home.h"
#include "storage/store.h"

namespace phasor {

struct ServerOptions {
  Home home;
  /// Started by a client, so it exits after `idle_seconds` without a connection or a page.
  bool on_demand = false;
  double idle_seconds = 1800;
  Budget budget;
  /// Serves the page from the start. Otherwise the first `view` does, on any free port, as 0 does.
  std::optional<std::uint16_t> http_port;
  std::uint32_t max_connections = 4096;
  /// Subscriptions and open `wait` calls.
  std::uint32_t max_watchers = 16384;
  /// Of all the uploads that have not been used yet.
  std::uint64_t max_upload_bytes = std::uint64_t{8} << 30;
};

/// Returns after a signal, a client's request, or idleness, with every graph saved.
/// Takes over `listener`, from Home::Listen().
void Serve(const ServerOptions& options, const HomeLock& lock, storage::Store& store, int listener);

}  // namespace phasor
