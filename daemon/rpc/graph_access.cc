#include "daemon/rpc/graph_access.h"

namespace phasor {
namespace {

/// Makes `task.done` resolve a promise as well.
kj::Promise<void> PromiseDone(Task& task) {
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
  task.done = [done = std::move(task.done), fulfiller = std::make_shared<decltype(fulfiller)>(
                                                kj::mv(fulfiller))](const Result<void>& result) {
    if ((*fulfiller)->rejectIfThrows([&] { done(result); })) (*fulfiller)->fulfill();
  };
  return kj::mv(promise);
}

/// Cap'n Proto checks a message as it is read. Its faults are the client's, not the engine's.
template <typename... Workspaces>
std::function<void(Workspaces&...)> RefusingBadMessages(std::function<void(Workspaces&...)> work) {
  return [work = std::move(work)](Workspaces&... workspaces) {
    try {
      work(workspaces...);
    } catch (const kj::Exception& exception) {
      Refuse(ErrorKind::kUsage, "the request is malformed, or it or its answer is too long: {}",
             exception.getDescription().cStr());
    }
  };
}

kj::Promise<void> Fail(const Task& task, const Error& error) {
  task.done(std::unexpected(error));
  return kj::READY_NOW;
}

class ChangeListener {
 public:
  ChangeListener(kj::PromiseFulfiller<void>& fulfiller, std::shared_ptr<HostedGraph> graph,
                 std::uint64_t seen)
      : graph_(std::move(graph)),
        id_(graph_->WhenChanged(seen, [&fulfiller] { fulfiller.fulfill(); })) {}
  ChangeListener(const ChangeListener&) = delete;
  ChangeListener& operator=(const ChangeListener&) = delete;
  ~ChangeListener() { graph_->Forget(id_); }

 private:
  std::shared_ptr<HostedGraph> graph_;
  HostedGraph::ListenerId id_;
};

}  // namespace

kj::Promise<void> GraphAccess::Submit(Task task) const {
  if (!graph_) return Fail(task, graph_.error());
  task.work = RefusingBadMessages(std::move(task.work));
  kj::Promise<void> done = PromiseDone(task);
  (*graph_)->Submit(std::move(task));
  return done;
}

kj::Promise<void> GraphAccess::SubmitWith(const GraphAccess& other, Task task,
                                          std::function<void(Workspace&, Workspace&)> work) const {
  if (!graph_) return Fail(task, graph_.error());
  if (!other.graph_) return Fail(task, other.graph_.error());
  kj::Promise<void> done = PromiseDone(task);
  HostedGraph::SubmitToBoth(*graph_, *other.graph_, RefusingBadMessages(std::move(work)),
                            std::move(task));
  return done;
}

kj::Promise<void> GraphAccess::WhenChanged(std::uint64_t seen) const {
  return kj::newAdaptedPromise<void, ChangeListener>(*graph_, seen)
      .exclusiveJoin(session_->WhenEnded());
}

}  // namespace phasor
