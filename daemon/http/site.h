// The live page and /metrics: which path answers what. Nothing here changes a graph.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "daemon/http/answers.h"
#include "daemon/http/gate.h"
#include "daemon/http/listener.h"
#include "daemon/rpc/session.h"

namespace phasor::http {

/// Belongs to the loop thread. It listens only once it is opened.
class Site final : public Page {
 public:
  explicit Site(Services& services) : services_(services) {}

  /// Listens, unless it does already.
  Result<void> Open();
  /// Drops every request, for good.
  void Close();

  bool is_open() const { return listener_.has_value(); }

  Result<Links> Offer(const std::string& name, const std::shared_ptr<HostedGraph>& graph) override;
  bool IsInUse() const override;

  /// Lets go of the file that was shown last, once nobody has looked at it for long.
  void Tidy();

 private:
  using SessionPointer = std::shared_ptr<Session>;

  kj::Promise<Response> Handle(Request request);
  kj::Promise<Response> Route(const SessionPointer& session, const Request& request);
  kj::Promise<Response> AwaitChange(const SessionPointer& session, const Query& query);
  kj::Promise<Response> Ask(const SessionPointer& session, Question question, const Query& query);
  Result<std::shared_ptr<HostedGraph>> Find(const std::string& name);

  Services& services_;
  std::optional<Gate> gate_;
  /// The graphs that have no name in the registry, by path.
  std::map<std::string, std::weak_ptr<HostedGraph>> files_;
  /// A graph that was read from a pipe has no other owner.
  std::shared_ptr<HostedGraph> last_file_;
  std::uint64_t offers_ = 0;
  std::uint32_t open_requests_ = 0;
  /// Until then, another request is expected.
  std::chrono::steady_clock::time_point in_use_until_;
  bool closed_ = false;
  /// Last, since its requests refer to the rest.
  std::optional<Listener> listener_;
};

}  // namespace phasor::http
