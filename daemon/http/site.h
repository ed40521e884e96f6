// The live page and /metrics: which path answers what. Nothing here changes a graph.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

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

  Result<Links> Offer(const Subject& subject, const std::shared_ptr<HostedGraph>& graph) override;
  bool IsInUse() const override;

  /// Releases the files that were shown last, if nobody has viewed them for a while.
  void Tidy();

 private:
  using SessionPointer = std::shared_ptr<Session>;

  /// A graph that has no name in the registry.
  struct File {
    std::weak_ptr<HostedGraph> graph;
    std::vector<std::string> load_flags;
    std::chrono::system_clock::time_point read_at;
  };

  void AnnounceOffer();
  kj::Promise<Response> Handle(Request request);
  kj::Promise<Response> Route(const SessionPointer& session, const Request& request);
  kj::Promise<Response> AwaitChange(const SessionPointer& session, const Query& query);
  kj::Promise<Response> Ask(const SessionPointer& session, Question question, const Query& query);
  /// The graph that a page shows, and the one that it is compared with, if they can be found.
  std::vector<std::shared_ptr<HostedGraph>> GraphsOf(const Query& query);
  std::string StampOf(const Query& query);
  Response DescribeState(const Query& query);
  Result<std::shared_ptr<HostedGraph>> Find(const std::string& name);

  Services& services_;
  std::optional<Gate> gate_;
  /// Tells this run of the daemon from others on the same port, whose counters began at zero too.
  std::string run_ = MakeSecret();
  /// By path.
  std::map<std::string, File> files_;
  /// Keeps the graphs of the last view alive: one that was read from a pipe has no other owner.
  std::vector<std::shared_ptr<HostedGraph>> last_files_;
  /// Resolves at the next Offer() of a file, and is then renewed.
  kj::Own<kj::PromiseFulfiller<void>> announce_offer_;
  kj::ForkedPromise<void> next_offer_ = nullptr;
  std::uint32_t open_requests_ = 0;
  /// The page counts as in use until this time, since another request is expected.
  std::chrono::steady_clock::time_point in_use_until_;
  bool closed_ = false;
  /// Declared last, so that its requests are destroyed before the members that they use.
  std::optional<Listener> listener_;
};

}  // namespace phasor::http
