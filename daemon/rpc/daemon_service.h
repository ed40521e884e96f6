// The bootstrap capability: the daemon's own state, and the way to its graphs.
#pragma once

#include <memory>

#include "protocol/phasor.capnp.h"

namespace phasor {

class Session;

rpc::Daemon::Client MakeDaemonService(std::shared_ptr<Session> session);

}  // namespace phasor
