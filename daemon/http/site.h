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

  /// Starts listening, unless the site is already open.
  Result<void> Open();
  /// Drops every request. The site cannot be opened again.
  void Close();

  bool is_open() const { return listener_.has_value(); }

  Result<Links> Offer(const std::string& name, const std::shared_ptr<HostedGraph>& graph) override;
  bool IsInUse() const override;

  /// Releases the file that was shown last, if nobody has viewed it for a while.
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
  /// Keeps the last file's graph alive: one that was read from a pipe has no other owner.
  std::shared_ptr<HostedGraph> last_file_;
  std::uint64_t offers_ = 0;
  std::uint32_t open_requests_ = 0;
  /// The page counts as in use until this time, since another request is expected.
  std::chrono::steady_clock::time_point in_use_until_;
  bool closed_ = false;
  /// Declared last, so that its requests are destroyed before the members that they use.
  std::optional<Listener> listener_;
};

}  // namespace phasor::http
