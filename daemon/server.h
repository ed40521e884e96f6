// Serves graphs to clients, from the first connection to a clean stop.
#pragma once

#include "daemon/process/home_lock.h"
#include "daemon/rpc/server_options.h"
#include "storage/store.h"

namespace phasor {

/// Serves `options.home`. Returns after a signal, a client's request, or idleness, with every graph
/// saved. Takes over `listener`, from Home::Listen().
void Serve(const ServerOptions& options, const HomeLock& lock, storage::Store& store, int listener);

/// Serves only the client on this socket, and stores nothing. Returns when that client has left and
/// the live page, if it opened one, is idle.
void ServePrivately(const ServerOptions& options, int socket);

}  // namespace phasor
