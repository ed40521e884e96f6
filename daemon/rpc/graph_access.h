// Turns an RPC call into a task for a graph, and the task's outcome into the call's results.
//
// The work reads the parameters and builds the results in place, on a worker thread. That is safe
// because no call allows cancellation, so its messages stay until its promise resolves. The work
// must not touch a capability, and refuses by throwing a Refusal.
#pragma once

#include <memory>
#include <utility>

#include "daemon/graphs/hosted_graph.h"
#include "daemon/rpc/session.h"
#include "daemon/rpc/transfer.h"
#include "daemon/rpc/wire.h"

namespace phasor {

class GraphAccess {
  struct Nothing {
    void operator()(auto /*results*/) const {}
  };

 public:
  /// If `graph` is an error, every request is refused with that.
  GraphAccess(std::shared_ptr<Session> session, Result<std::shared_ptr<HostedGraph>> graph)
      : session_(std::move(session)), graph_(std::move(graph)) {}

  /// A question. `answer(engine, params, results)` fills all but the revision.
  template <typename Context, typename Answer>
  kj::Promise<void> Ask(Context context, Answer answer, Pace pace = Pace::kLong) const {
    return Serve(context, Question(pace), [answer](Workspace& graph, auto params, auto results) {
      answer(graph.engine(), params, results);
    });
  }

  /// A question whose results have a `file`. `make(workspace, params)` gives its FilePieces.
  template <typename Context, typename Make>
  kj::Promise<void> AskForFile(Context context, Make make) const {
    auto pieces = std::make_shared<FilePieces>();
    return Serve(
        context, Question(),
        [=](Workspace& graph, auto params, auto) { *pieces = make(graph, params); },
        [=](auto results) { Send(results.initFile(), std::move(*pieces)); });
  }

  /// A question whose results have `nodes`. `list(engine, params)` gives their names.
  template <typename Context, typename List>
  kj::Promise<void> AskForNodes(Context context, List list) const {
    auto names = std::make_shared<NamePieces>();
    return Serve(
        context, Question(),
        [=](Workspace& graph, auto params, auto) {
          *names = NamePieces(list(graph.engine(), params));
        },
        [=](auto results) { Send(results.initNodes(), std::move(*names)); });
  }

  /// A write. `make(engine, params, results)` gives the Batch, which may be empty.
  template <typename Context, typename Make>
  kj::Promise<void> Write(Context context, Make make, Pace pace = Pace::kLong) const {
    return Serve(context, {.pace = pace}, [make](Workspace& graph, auto params, auto results) {
      Batch batch = make(graph.engine(), params, results);
      if (!batch.empty()) OrRefuse(graph.Apply(std::move(batch).bytes()));
    });
  }

  /// The general case: completes `task` with `work(workspace, params, results)`. If that succeeds,
  /// `finish(results)` follows on the loop thread, where it may add capabilities.
  template <typename Context, typename Work, typename Finish = Nothing>
  kj::Promise<void> Serve(Context context, Task task, const Work& work, Finish finish = {}) const {
    task.work = [work, params = context.getParams(),
                 results = context.getResults()](Workspace& graph) mutable {
      work(graph, params, results);
      if constexpr (requires { results.setRevision(0); }) {
        results.setRevision(graph.engine().revision());
      }
    };
    task.done = [context, finish = std::move(finish)](const Result<void>& result) mutable {
      if (!result) return RefuseCall(context, result.error());
      finish(context.getResults());
    };
    return Submit(std::move(task));
  }

  /// Returns a task that is cancelled if the client disconnects.
  Task Question(Pace pace = Pace::kLong) const {
    return {.pace = pace, .cancel = session_->cancel_flag()};
  }

  /// Resolves after `task.done` has run.
  kj::Promise<void> Submit(Task task) const;
  /// As Submit(), but holds two graphs and runs `work(this graph, other graph)`.
  kj::Promise<void> SubmitWith(const GraphAccess& other, Task task,
                               std::function<void(Workspace&, Workspace&)> work) const;

  /// See HostedGraph::WhenChanged(). Rejected when the client disconnects. Call it only after a
  /// task has succeeded.
  kj::Promise<void> WhenChanged(std::uint64_t seen) const;

  Session& session() const { return *session_; }
  /// Call it only after a task has succeeded.
  const std::shared_ptr<HostedGraph>& hosted() const { return *graph_; }

 private:
  std::shared_ptr<Session> session_;
  Result<std::shared_ptr<HostedGraph>> graph_;
};

}  // namespace phasor
