#include "daemon/rpc/daemon_service.h"

#include <unistd.h>

#include <functional>

#include "daemon/process/system.h"
#include "daemon/rpc/graph_service.h"
#include "daemon/rpc/long_questions.h"
#include "daemon/rpc/transfer.h"

namespace phasor {
namespace {

using Listing = Result<std::vector<storage::ListedGraph>>;

AnswerSome AnswererOf(rpc::LongQuestion::Reader question) {
  switch (question.which()) {
    case rpc::LongQuestion::NODE:
      return DescribeSomeNodes;
    case rpc::LongQuestion::INPUTS:
      return std::bind_front(ListSomeInputs, question.getInputs().getPrecise());
    case rpc::LongQuestion::SOURCES:
      return std::bind_front(ListSomeSources, question.getSources().getDataOnly());
  }
  return [](Engine&, std::span<const std::string>) -> JsonAnswers {
    Refuse(ErrorKind::kUsage, "this daemon does not know that question; upgrade it");
  };
}

class DaemonService final : public rpc::Daemon::Server {
 public:
  explicit DaemonService(std::shared_ptr<Session> session)
      : session_(std::move(session)),
        services_(session_->services),
        registry_(services_.registry) {}

 private:
  kj::Promise<void> version(VersionContext context) override {
    auto results = context.getResults();
    if (!session_->admission) Fill(results.initRefusal(), session_->admission.error());
    Identify(results);
    results.setReplaceable(IsReplaceable());
    results.setProtocolLevel(rpc::PROTOCOL_LEVEL);
    const std::vector<std::string_view> paths = registry_.UnheldCopies();
    Fill(results.initCachedPaths(paths.size()), paths);
    return kj::READY_NOW;
  }

  kj::Promise<void> stop(StopContext context) override {
    context.getResults().setPid(getpid());
    if (context.getParams().getIfReplaceable() && !IsReplaceable()) {
      context.getResults().setDeclined(true);
    } else {
      services_.stop();
    }
    return kj::READY_NOW;
  }

  kj::Promise<void> status(StatusContext context) override {
    return List().then([this, context](const Listing& listing) mutable {
      registry_.Tidy();
      auto results = context.getResults();
      Identify(results);
      if (const std::optional<Home>& home = services_.options.home) {
        results.setSocket(AsText(home->socket()));
        results.setHome(AsText(home->folder()));
        results.setLog(AsText(home->log()));
      }
      const auto uptime = std::chrono::steady_clock::now() - services_.started;
      results.setUptimeSeconds(std::chrono::duration<double>(uptime).count());
      FillMetrics(results.initMetrics(), listing ? listing->size() : 0);
    });
  }

  kj::Promise<void> graphs(GraphsContext context) override {
    return List().then([this, context](const Listing& listing) mutable {
      if (!listing) return RefuseCall(context, listing.error());
      auto summaries = context.getResults().initGraphs(listing->size());
      for (capnp::uint i = 0; const storage::ListedGraph& graph : *listing) {
        Summarize(summaries[i++], graph);
      }
    });
  }

  kj::Promise<void> graph(GraphContext context) override {
    context.getResults().setGraph(Offer(registry_.Durable(View(context.getParams().getName()))));
    return kj::READY_NOW;
  }

  kj::Promise<void> cache(CacheContext context) override {
    const auto params = context.getParams();
    context.getResults().setGraph(Offer(
        registry_.Cache(View(params.getPath()), View(params.getStamp()), params.getReusable())));
    return kj::READY_NOW;
  }

  kj::Promise<void> forget(ForgetContext context) override {
    for (const capnp::Text::Reader path : context.getParams().getPaths()) {
      registry_.Forget(View(path));
    }
    return kj::READY_NOW;
  }

  kj::Promise<void> temporary(TemporaryContext context) override {
    context.getResults().setGraph(Offer(registry_.Temporary()));
    return kj::READY_NOW;
  }

  kj::Promise<void> upload(UploadContext context) override {
    context.getResults().setUpload(MakeUpload(*session_, context.getParams().getSizeHint()));
    return kj::READY_NOW;
  }

  kj::Promise<void> answerInPieces(AnswerInPiecesContext context) override {
    const auto params = context.getParams();
    auto stream =
        std::make_shared<AnswerStream>(Copy(params.getTargets()), AnswererOf(params.getQuestion()));
    const auto begin = [stream, cancel = session_->cancel_flag()](Workspace& graph, auto, auto) {
      stream->Begin(graph.engine(), cancel.get());
    };
    const auto send = [stream, session = session_](auto results) {
      Send(results.initAnswers(), stream, *session);
    };
    auto graph = kj::heap(params.getGraph());
    auto found = session_->graphs.getLocalServer(*graph);
    return found
        .then([context, begin, send](kj::Maybe<rpc::Graph::Server&>&& server) {
          auto& ours = KJ_REQUIRE_NONNULL(server, "`graph` is not one of this connection's");
          const GraphAccess& access = static_cast<GraphService&>(ours).access();
          return access.Serve(context, access.Question(), begin, send);
        })
        .attach(kj::mv(graph));
  }

  /// Whether stopping the daemon would disturb nobody but the caller.
  bool IsReplaceable() const {
    return services_.options.on_demand && services_.connections <= 1 &&
           (services_.page == nullptr || !services_.page->IsInUse());
  }

  rpc::Graph::Client Offer(const Result<std::shared_ptr<HostedGraph>>& graph) {
    return session_->graphs.add(kj::heap<GraphService>(
        GraphAccess(session_, session_->admission.and_then([&] { return graph; }))));
  }

  kj::Promise<Listing> List() {
    auto listing = std::make_shared<Listing>();
    auto list = [listing, store = registry_.host().store] {
      if (store != nullptr) *listing = CatchAsStorageError([&] { return store->List(); });
    };
    return services_.loop.Offload(list).then([listing] { return std::move(*listing); });
  }

  template <typename Results>
  void Identify(Results results) const {
    results.setPid(getpid());
    results.setVersion(AsText(std::string(Version())));
    results.setOnDemand(services_.options.on_demand);
  }

  void Summarize(rpc::GraphSummary::Builder to, const storage::ListedGraph& graph) const {
    to.setName(AsText(graph.name));
    if (!graph.info) return Fill(to.initRefusal(), graph.info.error());
    to.setRevision(graph.info->revision);
    to.setNodes(graph.info->nodes);
    to.setDiskBytes(graph.info->bytes);
    if (const HostedGraph* open = registry_.FindOpen(graph.name)) {
      to.setOpen(true);
      to.setMemoryBytes(open->bytes());
    }
  }

  void FillMetrics(rpc::Metrics::Builder to, std::uint32_t stored_graphs) const {
    const GraphMetrics& metrics = registry_.host().metrics;
    to.setGraphs(stored_graphs);
    to.setOpenGraphs(metrics.open_graphs);
    to.setMemoryBytes(metrics.memory_bytes);
    to.setMemoryBudgetBytes(registry_.budget().memory_bytes);
    to.setResidentBytes(ResidentBytes());
    to.setEvictions(metrics.evictions);
    to.setConnections(services_.connections);
    to.setWatchers(services_.watchers);
    to.setRevisions(metrics.revisions);
    to.setCommits(metrics.commits);
    to.setCommitSeconds(metrics.commit_seconds);
    to.setSlowestCommitSeconds(metrics.slowest_commit_seconds);
    to.setSnapshots(metrics.snapshots);
    to.setRecomputed(metrics.recomputed);
    to.setMemoHits(metrics.memo_hits);
  }

  std::shared_ptr<Session> session_;
  Services& services_;
  Registry& registry_;
};

}  // namespace

rpc::Daemon::Client MakeDaemonService(std::shared_ptr<Session> session) {
  return kj::heap<DaemonService>(std::move(session));
}

}  // namespace phasor
