// Calls that stay open until the graph changes. Each looks, sleeps until a change, and looks again,
// so revisions that pass meanwhile merge, and nothing queues up for a client that does not read.

#include <optional>

#include "daemon/rpc/graph_service.h"
#include "engine/questions/wait.h"
#include "engine/questions/watcher.h"

namespace phasor {
namespace {

/// One of the daemon's limited places for watchers, following one graph.
class Follower {
 public:
  explicit Follower(GraphAccess graph) : graph_(std::move(graph)) {
    Services& services = graph_.session().services;
    if (++services.watchers <= services.options.max_watchers) return;
    refusal_ = Error{ErrorKind::kTooLarge,
                     std::format("the daemon has its limit of {} watchers; end some, or restart it "
                                 "with a higher PHASOR_MAX_WATCHERS",
                                 services.options.max_watchers)};
  }
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;

  const std::optional<Error>& refusal() const { return refusal_; }

 protected:
  ~Follower() { --graph_.session().services.watchers; }

  /// Resolves once Look() has returned true, `refusal()` is set, or `give_up` has resolved.
  kj::Promise<void> Follow(kj::ForkedPromise<void>& give_up, bool retrying = false) {
    if (refusal_) return kj::READY_NOW;
    Task task = graph_.Question(Pace::kBrief);
    task.work = [this](Workspace& graph) {
      graph.RequireSameGraph(identity_);
      seen_ = graph.changes();
      found_ = Look(graph.engine());
    };
    task.done = [this](const Result<void>& result) {
      if (!result) refusal_ = result.error();
    };
    return graph_.Submit(std::move(task)).then([this, &give_up, retrying]() -> kj::Promise<void> {
      // A failed commit may have undone what the watcher saw, so it looks again at the graph on
      // disk.
      if (refusal_ && refusal_->kind == ErrorKind::kStorage && !retrying) {
        refusal_.reset();
        StartOver();
        return Follow(give_up, /*retrying=*/true);
      }
      if (refusal_ || found_) return kj::READY_NOW;
      return Sleep(give_up);
    });
  }

 private:
  kj::Promise<void> Sleep(kj::ForkedPromise<void>& give_up) {
    // Giving up comes first, so that it wins over a graph that never stops changing.
    auto changed = give_up.addBranch()
                       .then([] { return false; })
                       .exclusiveJoin(graph_.WhenChanged(seen_).then([] { return true; }));
    return changed.then([this, &give_up](bool again) -> kj::Promise<void> {
      if (!again) return kj::READY_NOW;
      return Follow(give_up);
    });
  }

  /// On a worker thread. True if there is something to answer.
  virtual bool Look(Engine& engine) = 0;
  virtual void StartOver() {}

  GraphAccess graph_;
  std::optional<Error> refusal_;
  std::optional<std::uint64_t> identity_;
  std::uint64_t seen_ = 0;
  bool found_ = false;
};

class Waiter final : public Follower {
 public:
  Waiter(const GraphAccess& graph, TextList::Reader targets, double timeout_seconds)
      : Follower(graph),
        wait_(Copy(targets)),
        timeout_(graph.session()
                     .services.loop.After(std::chrono::duration<double>(timeout_seconds))
                     .fork()) {}

  template <typename Context>
  kj::Promise<void> Serve(Context context) {
    return Follow(timeout_).then([this, context]() mutable {
      if (const auto& error = refusal()) return RefuseCall(context, *error);
      auto results = context.getResults();
      results.setRevision(revision_);
      const auto targets = context.getParams().getTargets();
      auto entries = results.initReady(targets.size());
      for (capnp::uint i = 0; i < targets.size(); ++i)
        FillEntry(entries[i], targets[i], wait_.answers()[i]);
    });
  }

 private:
  bool Look(Engine& engine) override {
    revision_ = engine.revision();
    return wait_.Poll(engine);
  }

  TargetWait wait_;
  kj::ForkedPromise<void> timeout_;
  Revision revision_ = 0;
};

void FillLine(rpc::WatchLine::Builder to, const WatchLine& line) {
  to.setRevision(line.revision);
  to.setSnapshot(line.snapshot);
  Fill(to.initReady(line.ready.size()), line.ready);
  Fill(to.initBlocked(line.blocked.size()), line.blocked);
  Fill(to.initRunnable(line.runnable.size()), line.runnable);
  Fill(to.initReplaced(line.replaced.size()), line.replaced);
  Fill(to.initStale(line.stale.size()), line.stale);
  Fill(to.initGone(line.gone.size()), line.gone);
  Fill(to.initJobs(line.jobs.size()), line.jobs);
  Fill(to.initErrors(line.errors.size()), line.errors);
}

class SubscriptionService final : public rpc::Subscription::Server, public Follower {
 public:
  SubscriptionService(const GraphAccess& graph, TextList::Reader targets)
      : Follower(graph), targets_(Copy(targets)), watcher_(targets_) {}

 private:
  kj::Promise<void> next(NextContext context) override {
    KJ_REQUIRE(!results_, "a subscription may have only one `next` call open");
    if (closed_) return kj::READY_NOW;
    results_ = context.getResults();
    return Follow(when_closed_).then([this, context] {
      results_.reset();
      if (const auto& error = refusal()) RefuseCall(context, *error);
    });
  }

  kj::Promise<void> close(CloseContext /*context*/) override {
    closed_ = true;
    closing_.fulfiller->fulfill();
    return kj::READY_NOW;
  }

  bool Look(Engine& engine) override {
    const std::optional<WatchLine> line = watcher_.Poll(engine);
    if (line && results_) FillLine(results_->initLine(), *line);
    return line.has_value();
  }

  void StartOver() override { watcher_ = Watcher(targets_); }

  std::vector<std::string> targets_;
  Watcher watcher_;
  /// Of the call that is open.
  std::optional<NextResults::Builder> results_;
  bool closed_ = false;
  kj::PromiseFulfillerPair<void> closing_ = kj::newPromiseAndFulfiller<void>();
  kj::ForkedPromise<void> when_closed_ = closing_.promise.fork();
};

}  // namespace

kj::Promise<void> GraphService::wait(WaitContext context) {
  const auto params = context.getParams();
  auto waiter = kj::heap<Waiter>(graph_, params.getTargets(), params.getTimeoutSeconds());
  auto served = waiter->Serve(context);
  return served.attach(kj::mv(waiter));
}

kj::Promise<void> GraphService::watch(WatchContext context) {
  auto subscription = kj::heap<SubscriptionService>(graph_, context.getParams().getTargets());
  if (const auto& error = subscription->refusal()) RefuseCall(context, *error);
  context.getResults().setSubscription(kj::mv(subscription));
  return kj::READY_NOW;
}

}  // namespace phasor
