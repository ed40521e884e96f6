// An HTTP server on the loopback address. Only its source file knows Boost.Beast.
#pragma once

#include <kj/async.h>

#include <cstdint>
#include <functional>
#include <memory>

#include "daemon/http/message.h"
#include "daemon/loop/event_loop.h"

namespace phasor::http {

/// Belongs to the loop thread. Connections, and the size and duration of a request, are bounded.
class Listener {
 public:
  /// The promise is dropped if the client leaves first.
  using Handler = std::function<kj::Promise<Response>(Request)>;

  /// Port 0 takes any free one. Throws a `usage` Refusal if it cannot listen.
  Listener(EventLoop& loop, std::uint16_t port, Handler handler);
  /// Closes every connection. The handler is not called again.
  ~Listener();

  std::uint16_t port() const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace phasor::http
