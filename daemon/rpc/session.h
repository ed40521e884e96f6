// State for the RPC services: Session for one connection, and Services for all of them.
#pragma once

#include <capnp/capability.h>
#include <kj/debug.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "daemon/graphs/registry.h"
#include "daemon/loop/event_loop.h"
#include "daemon/rpc/server_options.h"
#include "protocol/graph.capnp.h"

namespace phasor {

/// The live page, as RPC services see it.
class Page {
 public:
  struct Links {
    std::string page;
    /// A single-use link that redirects to `page`.
    std::string ticket;
    std::string metrics;
  };

  /// As the parameters of `view` in protocol/graph.capnp.
  struct Subject {
    std::string name;
    std::vector<std::string> load_flags;
    std::string before;
  };

  /// Serves the page, with this graph on it.
  virtual Result<Links> Offer(const Subject& subject,
                              const std::shared_ptr<HostedGraph>& graph) = 0;
  /// Whether a browser has the page open, or is about to.
  virtual bool IsInUse() const = 0;

 protected:
  ~Page() = default;
};

struct Services {
  const ServerOptions& options;
  EventLoop& loop;
  Registry& registry;
  std::function<void()> stop;
  Page* page = nullptr;
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  std::uint32_t connections = 0;
  std::uint32_t watchers = 0;
  /// The bytes that uploads hold. Atomic, because worker threads free them.
  std::atomic<std::uint64_t> upload_bytes = 0;
};

/// Outlives its connection until the last call has returned.
class Session {
 public:
  /// Every request of a session whose `admission` is an error is refused with that.
  Session(Services& services, Result<void> admission)
      : services(services), admission(std::move(admission)) {}

  /// Cancels the questions, and ends the calls that are waiting.
  void End() {
    *ended_ = true;
    ending_.fulfiller->reject(KJ_EXCEPTION(DISCONNECTED, "the client has gone"));
  }

  std::shared_ptr<const std::atomic<bool>> cancel_flag() const { return ended_; }
  /// Never resolves, but is rejected by End().
  kj::Promise<void> WhenEnded() { return when_ended_.addBranch(); }

  Services& services;
  const Result<void> admission;
  /// To recognize our own capabilities when they come back as arguments.
  capnp::CapabilityServerSet<rpc::Graph> graphs;
  capnp::CapabilityServerSet<rpc::Upload> uploads;

 private:
  std::shared_ptr<std::atomic<bool>> ended_ = std::make_shared<std::atomic<bool>>(false);
  kj::PromiseFulfillerPair<void> ending_ = kj::newPromiseAndFulfiller<void>();
  kj::ForkedPromise<void> when_ended_ = ending_.promise.fork();
};

}  // namespace phasor
