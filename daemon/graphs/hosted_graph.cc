#include "daemon/graphs/hosted_graph.h"

#include <algorithm>
#include <chrono>
#include <new>
#include <utility>

#include "daemon/process/log.h"
#include "engine/graph/names.h"

namespace phasor {
namespace {

using Clock = std::chrono::steady_clock;

/// Brief tasks run back to back on a worker for at most this long, so that their commit is not
/// delayed.
constexpr auto kTimeSlice = std::chrono::milliseconds(2);
constexpr std::size_t kMaxTasksPerTurn = 256;

}  // namespace

/// The tasks that go to a worker thread together.
struct HostedGraph::Turn {
  std::vector<Task> tasks;
  /// One for each task that there was time to run, from the first on.
  std::vector<Result<void>> results;
  bool engine_faulty = false;

  void Run(Workspace& workspace) {
    const Clock::time_point deadline = Clock::now() + kTimeSlice;
    const std::uint64_t changes = workspace.changes();
    for (const Task& task : tasks) {
      workspace.SetCancelFlag(task.cancel.get());
      results.push_back(Guard([&] {
        if (task.cancel && *task.cancel) throw Cancelled();
        const CancellableHints hints(task.cancel.get());
        task.work(workspace);
      }));
      workspace.SetCancelFlag(nullptr);
      if (engine_faulty || Clock::now() > deadline) break;
    }
    Engine* engine = workspace.open_engine();
    if (engine != nullptr && !engine_faulty && workspace.changes() != changes) {
      std::ignore = Guard([&] { engine->Propagate(); });
    }
  }

  template <typename Work>
  Result<void> Guard(const Work& work) {
    try {
      return Attempt(work);
    } catch (const Cancelled&) {
      return std::unexpected(Error{ErrorKind::kUsage, "the question was cancelled"});
    } catch (const std::bad_alloc&) {
      return Fault("the daemon ran out of memory");
    } catch (const std::exception& fault) {
      return Fault(fault.what());
    }
  }

  /// The kind is `storage` since, as with a failed disk, part of the request may have landed.
  Result<void> Fault(std::string_view what) {
    engine_faulty = true;
    LogError("a request failed: {}", what);
    return std::unexpected(
        Error{ErrorKind::kStorage,
              std::format("{}; the graph will be read from disk again, if it is stored", what)});
  }
};

HostedGraph::HostedGraph(Host& host, std::string name, Lifetime lifetime)
    : host_(host),
      name_(std::move(name)),
      durable_(lifetime == Lifetime::kDurable),
      workspace_(std::make_shared<Workspace>(name_, lifetime, host.store)),
      committer_(host, [this] { Continue(); }) {}

HostedGraph::~HostedGraph() {
  if (!open_) return;
  Account(false, 0);
  // Unmapping a large graph takes long enough to hold up other clients.
  host_.scheduler.Offload([workspace = workspace_] { workspace->Discard(); }, [] {});
}

void HostedGraph::Submit(Task task) {
  last_used_ = ++host_.tick;
  queue_.push_back({.task = std::move(task)});
  Pump();
}

void HostedGraph::SubmitToBoth(const std::shared_ptr<HostedGraph>& a,
                               const std::shared_ptr<HostedGraph>& b,
                               std::function<void(Workspace& a, Workspace& b)> work, Task task) {
  // Taking graphs in one fixed order rules out deadlock.
  const auto [first, second] = std::minmax(a, b);
  task.work = [work = std::move(work), a = a->workspace_, b = b->workspace_](Workspace&) {
    work(*a, *b);
  };
  if (first == second) return first->Submit(std::move(task));

  task.borrowed = first.get();
  task.done = [first = first, done = std::move(task.done)](const Result<void>& result) {
    done(result);
    first->workspace_->SetCancelFlag(nullptr);
    first->Release();
    first->Continue();
  };
  first->last_used_ = ++first->host_.tick;
  auto borrow = [first = first, second = second, task = std::move(task)] {
    first->workspace_->SetCancelFlag(task.cancel.get());
    second->Submit(task);
  };
  first->queue_.push_back({.task = {.pace = Pace::kAlone}, .borrow = std::move(borrow)});
  first->Pump();
}

void HostedGraph::Close() {
  if (std::exchange(closing_, true)) return;
  queue_.push_back({.task = {.pace = Pace::kAlone,
                             .work = &Workspace::Close,
                             .done = [this](const Result<void>&) { closing_ = false; }}});
  Pump();
}

HostedGraph::ListenerId HostedGraph::WhenChanged(std::uint64_t seen,
                                                 std::function<void()> listener) {
  const ListenerId id = next_listener_++;
  if (changes_ > seen) {
    listener();
  } else {
    listeners_.emplace(id, std::move(listener));
  }
  return id;
}

void HostedGraph::Pump() {
  while (!held_) {
    if (committer_.failed() || engine_faulty_) {
      if (!FileIsFree()) return;
      committer_.Reset();
      engine_faulty_ = false;
      queue_.push_front({.task = {.pace = Pace::kAlone,
                                  .work = &Workspace::Discard,
                                  .done = [](const Result<void>&) {}}});
    }
    if (queue_.empty() || (queue_.front().task.pace == Pace::kAlone && !FileIsFree())) return;
    if (queue_.front().borrow) {
      const std::function<void()> borrow = std::move(queue_.front().borrow);
      queue_.pop_front();
      held_ = true;
      borrow();
    } else if (!TryShortcut()) {
      if (!TryReserveFile()) return;
      StartTurn();
    }
  }
}

bool HostedGraph::TryShortcut() {
  Task& task = queue_.front().task;
  Engine* engine = workspace_->open_engine();
  if (!task.shortcut || engine == nullptr || !engine->IsSettled() || !task.shortcut(*engine)) {
    return false;
  }
  Committer::Waiter done = std::move(task.done);
  queue_.pop_front();
  CountWork();
  committer_.WhenDurable(std::move(done));
  return true;
}

bool HostedGraph::TryReserveFile() {
  if (!durable_ || file_counted_) return true;
  // A task that holds another graph must not wait, since that graph cannot be closed meanwhile.
  const auto holds_another = [](const Entry& entry) { return entry.task.borrowed != nullptr; };
  if (host_.open_files < host_.max_open_files || std::ranges::any_of(queue_, holds_another)) {
    CountFile(true);
    return true;
  }
  if (!std::ranges::contains(host_.waiting_to_open, shared_from_this())) {
    host_.waiting_to_open.push_back(shared_from_this());
    host_.on_progress();
  }
  return false;
}

void HostedGraph::CountFile(bool open) {
  host_.open_files += int{open} - int{std::exchange(file_counted_, open)};
}

void HostedGraph::StartTurn() {
  auto turn = std::make_shared<Turn>();
  const bool shared = queue_.front().task.pace == Pace::kBrief;
  do {
    turn->tasks.push_back(std::move(queue_.front().task));
    queue_.pop_front();
  } while (shared && !queue_.empty() && queue_.front().task.pace == Pace::kBrief &&
           turn->tasks.size() < kMaxTasksPerTurn);
  held_ = true;
  host_.scheduler.Offload([this, turn] { turn->Run(*workspace_); },
                          [self = shared_from_this(), turn] { self->EndTurn(*turn); });
}

void HostedGraph::EndTurn(Turn& turn) {
  for (; turn.tasks.size() > turn.results.size(); turn.tasks.pop_back()) {
    queue_.push_front({.task = std::move(turn.tasks.back())});
  }
  engine_faulty_ = turn.engine_faulty;
  if (HostedGraph* other = turn.tasks.back().borrowed) other->engine_faulty_ |= engine_faulty_;
  file_ = workspace_->open_file();
  if (file_ != nullptr) committer_.Add(*file_, workspace_->TakeGroup(), shared_from_this());
  // The graph is still held, so a task that one of these submits cannot overtake the others.
  for (std::size_t i = 0; i < turn.tasks.size(); ++i) {
    committer_.WhenDurable([done = std::move(turn.tasks[i].done),
                            result = std::move(turn.results[i])](const Result<void>& durable) {
      done(durable ? result : durable);
    });
  }
  Release();
  Continue();
}

void HostedGraph::Release() {
  const Engine* engine = workspace_->open_engine();
  file_ = workspace_->open_file();
  CountFile(file_ != nullptr);
  Account(engine != nullptr, engine != nullptr ? engine->bytes() : 0);
  CountWork();
  Announce();
  held_ = false;
}

void HostedGraph::CountWork() {
  const WorkDone now = workspace_->work_done();
  GraphMetrics& metrics = host_.metrics;
  metrics.revisions += now.revisions - work_done_.revisions;
  metrics.snapshots += now.snapshots - work_done_.snapshots;
  metrics.recomputed += now.recomputed - work_done_.recomputed;
  metrics.memo_hits += now.memo_hits - work_done_.memo_hits;
  work_done_ = now;
  recomputed_ = workspace_->recomputed();
}

void HostedGraph::Account(bool open, std::uint64_t bytes) {
  host_.metrics.open_graphs += int{open} - int{std::exchange(open_, open)};
  host_.metrics.memory_bytes += bytes - std::exchange(bytes_, bytes);
}

void HostedGraph::Announce() {
  if (std::exchange(changes_, workspace_->changes()) == workspace_->changes()) return;
  for (const auto& [id, listener] : std::exchange(listeners_, {})) listener();
}

void HostedGraph::Continue() {
  SnapshotIfDue();
  Pump();
  host_.on_progress();
}

void HostedGraph::SnapshotIfDue() {
  // Whoever holds the graph may be closing the file, and continues when it is done.
  if (held_) return;
  if (snapshot_queued_ || file_ == nullptr || committer_.failed() || !file_->SnapshotDue()) return;
  snapshot_queued_ = true;
  auto capture = std::make_shared<std::shared_ptr<storage::CapturedSnapshot>>();
  auto work = [capture](Workspace& workspace) {
    storage::GraphFile* file = workspace.open_file();
    if (file != nullptr) *capture = OrRefuse(file->Capture(workspace.engine()));
  };
  auto done = [this, capture](const Result<void>& captured) {
    if (*capture) return WriteSnapshot(std::move(*capture));
    snapshot_queued_ = false;
    if (captured) return;
    LogWarning("graph {}: cannot take a snapshot: {}", name_, captured.error().message);
    // Trying again at once would fail in the same way.
    engine_faulty_ = true;
  };
  queue_.push_front({.task = {.pace = Pace::kAlone, .work = work, .done = done}});
}

void HostedGraph::WriteSnapshot(std::shared_ptr<storage::CapturedSnapshot> capture) {
  writing_snapshot_ = true;
  auto result = std::make_shared<Result<void>>();
  host_.scheduler.Offload(
      [file = file_, capture = std::move(capture), result]() mutable {
        *result = CatchAsStorageError([&] { return file->Write(std::move(capture)); });
      },
      [this, self = shared_from_this(), result] {
        writing_snapshot_ = snapshot_queued_ = false;
        if (*result) {
          ++host_.metrics.snapshots;
        } else {
          LogWarning("graph {}: cannot write a snapshot: {}", name_, result->error().message);
        }
        Continue();
      });
}

}  // namespace phasor
