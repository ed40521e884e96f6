// The daemon's one I/O thread, which takes turns between Asio and KJ's promises, and its workers.
#pragma once

#include <kj/async.h>

#include <chrono>
#include <functional>
#include <memory>

#include "daemon/graphs/host.h"

namespace boost::asio {
class io_context;
}  // namespace boost::asio

namespace phasor {

/// Belongs to the thread that made it, as does every promise.
class EventLoop final : public Scheduler {
 public:
  EventLoop();
  ~EventLoop() override;

  /// Serves events until `promise` resolves, and throws what it is rejected with.
  void Run(kj::Promise<void> promise);
  /// Serves events until no work is left on other threads, and no promise can go on.
  void Drain();

  void Offload(std::function<void()> work, std::function<void()> then) override;
  kj::Promise<void> Offload(std::function<void()> work);

  kj::Promise<void> After(std::chrono::duration<double> delay);
  /// Resolves with the number of the next SIGTERM, SIGINT or SIGHUP. Later ones are ignored.
  kj::Promise<int> WhenAskedToStop();

  boost::asio::io_context& io();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Owns a socket, and makes it non-blocking.
class WatchedSocket {
 public:
  WatchedSocket(EventLoop& loop, int fd);
  ~WatchedSocket();

  int fd() const { return fd_; }
  /// These also resolve when the peer has gone.
  kj::Promise<void> WhenReadable();
  kj::Promise<void> WhenWritable();

 private:
  struct Impl;
  int fd_;
  std::unique_ptr<Impl> impl_;
};

}  // namespace phasor
