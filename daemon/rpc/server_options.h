// The settings and limits of one daemon.
#pragma once

#include <cstdint>
#include <optional>

#include "daemon/graphs/registry.h"
#include "protocol/home.h"

namespace phasor {

struct ServerOptions {
  /// None for a private daemon, which stores nothing.
  std::optional<Home> home;
  /// Started by a client, so it exits after `idle_seconds` without a connection or a page.
  bool on_demand = false;
  double idle_seconds = 1800;
  Budget budget;
  /// Serves the page from the start. Otherwise the first `view` does, on any free port, as 0 does.
  std::optional<std::uint16_t> http_port;
  std::uint32_t max_connections = 4096;
  /// How many connections the limit on open files has room for.
  std::uint32_t connection_descriptors = UINT32_MAX;
  /// Subscriptions and open `wait` calls.
  std::uint32_t max_watchers = 16384;
  /// Of all the uploads that have not been used yet.
  std::uint64_t max_upload_bytes = std::uint64_t{8} << 30;
};

}  // namespace phasor
