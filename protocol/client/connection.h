// The link to the daemon: finding or starting it, checking its version, and waiting for answers.
#pragma once

#include <capnp/dynamic.h>
#include <kj/async-io.h>

#include <boost/json/object.hpp>
#include <chrono>
#include <memory>
#include <optional>
#include <string>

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

  enum class Target : std::uint8_t {
    kHome,
    /// A daemon of the connection's own, which has no home and so no durable graphs.
    kPrivate,
  };

  Connection(ClientOptions options, Target target);
  ~Connection();

  const ClientOptions& options() const { return options_; }
  /// Changes with each new link. Capabilities from an earlier one are dead.
  std::uint64_t generation() const { return generation_; }

  bool is_private() const { return target_ == Target::kPrivate; }

  /// A daemon that can serve this client, started if need be. One of another version is replaced
  /// if nobody else is using it, and otherwise shared if it knows all of our protocol.
  rpc::Daemon::Client Daemon();
  /// Whether Daemon() is of this version.
  bool HasOwnVersion();
  /// Asks the daemon to free its copies of files that no longer exist. Each new link does so too.
  void ForgetDeletedFiles();
  /// The running daemon, of any version, or nullopt. Starts none.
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
  /// Never resolves, but is rejected when the link is lost.
  kj::Promise<void> WhenLost();

  /// Converts results to JSON, fetching the rest of any long list.
  boost::json::object ToJson(capnp::DynamicStruct::Reader results);

 private:
  struct Link;

  const Home& home();
  /// "; see LOG", if the daemon has one.
  std::string LogHint();
  /// Connects if there is no link yet. Returns false if no daemon listens.
  bool Attach();
  /// Makes `socket` the link. Returns false if the daemon is shutting down.
  bool Handshake(int socket);
  bool StopIfReplaceable();
  /// False if the daemon declines.
  bool StopAndWait(bool if_replaceable);
  void ShareOtherVersion();

  ClientOptions options_;
  Target target_;
  /// Chosen at its first use, since a client that only reads files can do without one.
  std::optional<Home> home_;
  std::shared_ptr<kj::AsyncIoContext> io_;
  std::unique_ptr<Link> link_;
  std::uint64_t generation_ = 0;
};

/// Throws the Failure that a refusal stands for.
[[noreturn]] void Raise(rpc::Refusal::Reader refusal);
void RaiseIfRefused(capnp::DynamicStruct::Reader results);

}  // namespace phasor::client
