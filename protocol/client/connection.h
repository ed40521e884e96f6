// The link to the daemon: finding or starting it, checking its version, and waiting for answers.
#pragma once

#include <capnp/dynamic.h>
#include <kj/async-io.h>

#include <boost/json/object.hpp>
#include <chrono>
#include <memory>
#include <optional>

#include "protocol/client/failure.h"
#include "protocol/client/options.h"
#include "protocol/home.h"
#include "protocol/phasor.capnp.h"

namespace phasor::client {

/// The daemon went away during a call.
class Disconnected : public Failure {
 public:
  using Failure::Failure;
};

using Request = capnp::Request<capnp::DynamicStruct, capnp::DynamicStruct>;
using Response = capnp::Response<capnp::DynamicStruct>;

class Connection {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Connection(ClientOptions options);
  ~Connection();

  const ClientOptions& options() const { return options_; }
  /// Changes with each new link. Capabilities from an earlier one are dead.
  std::uint64_t generation() const { return generation_; }

  /// A daemon of this version, started if need be.
  rpc::Daemon::Client Daemon();
  /// Whichever daemon runs, if any.
  std::optional<rpc::Daemon::Client> RunningDaemon();
  /// Stops RunningDaemon(), which must exist, and waits until it is gone. Returns its process id.
  std::uint32_t Stop();
  /// After Disconnected: returns when it is time to call Daemon() again. A daemon that crashed may
  /// be started again, but one that was stopped stays so until something else starts it.
  void AwaitRestart(Clock::time_point deadline = Clock::time_point::max());

  /// Runs the event loop, and ClientOptions::while_waiting, until the promise resolves.
  void Await(kj::Promise<void> promise);
  template <typename T>
  T Await(kj::Promise<T>&& promise) {
    std::optional<T> result;
    Await(promise.then([&result](T&& value) { result.emplace(std::move(value)); }));
    return std::move(*result);
  }
  /// Sends and receives what it can without waiting.
  void Poll();
  void Sleep(std::chrono::milliseconds time);
  /// `fd` is a pipe, socket, terminal or process.
  kj::Promise<void> WhenReadable(int fd);
  /// Never resolves, but breaks when the link does.
  kj::Promise<void> WhenLost();

  /// Fetches the rest of any long list.
  boost::json::object ToJson(capnp::DynamicStruct::Reader results);

 private:
  struct Link;

  bool Attach();

  ClientOptions options_;
  Home home_;
  std::shared_ptr<kj::AsyncIoContext> io_;
  std::unique_ptr<Link> link_;
  std::uint64_t generation_ = 0;
};

/// Throws the Failure that a refusal stands for.
[[noreturn]] void Raise(rpc::Refusal::Reader refusal);
void RaiseIfRefused(capnp::DynamicStruct::Reader results);

}  // namespace phasor::client
