// One graph in the daemon: a queue of tasks that take turns to hold its Workspace.
//
// Invariants:
//  - Tasks run one at a time, in the order of their submission.
//  - A task is reported done only when everything that it could have seen is durable. The next
//    tasks run meanwhile, which is what overlaps applying with syncing.
//  - After a failed commit, every task that saw its batches fails, and the next reads the disk.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/graphs/committer.h"
#include "daemon/graphs/host.h"
#include "daemon/graphs/workspace.h"

namespace phasor {

enum class Pace : std::uint8_t {
  /// Usually quick, so adjacent tasks may be sent to a worker thread together with it.
  kBrief,
  /// Is sent to a worker thread by itself, so that it delays no earlier answer.
  kLong,
  /// As kLong, but first waits until nothing else is using the file.
  kAlone,
};

class HostedGraph;

struct Task {
  Pace pace = Pace::kLong;
  /// Runs on another thread, and may throw a Refusal. Any other exception discards the engine.
  std::function<void(Workspace&)> work;
  /// Runs on the loop thread, possibly before Submit() returns.
  std::function<void(const Result<void>&)> done;
  /// Optional fast path, tried on the loop thread if the engine is settled. It must be very quick.
  /// If it returns true, `work` is skipped.
  std::function<bool(Engine&)> shortcut;
  /// Optional, and only for questions. Once the flag is true, the task is skipped or cut short.
  std::shared_ptr<const std::atomic<bool>> cancel;
  /// Set by SubmitToBoth(): the task's second graph. An unexpected exception discards its engine
  /// too.
  HostedGraph* borrowed = nullptr;
};

/// Belongs to the loop thread. Make it with std::make_shared.
class HostedGraph : public std::enable_shared_from_this<HostedGraph> {
 public:
  HostedGraph(Host& host, std::string name, Lifetime lifetime);
  ~HostedGraph();

  void Submit(Task task);

  /// Runs `work` holding two graphs, which may be the same.
  static void SubmitToBoth(const std::shared_ptr<HostedGraph>& a,
                           const std::shared_ptr<HostedGraph>& b,
                           std::function<void(Workspace& a, Workspace& b)> work, Task task);

  /// After the queued tasks, saves the memos and frees the memory. A later task reopens the graph.
  void Close();

  /// Resumes the tasks of a graph that has been taken out of Host::waiting_to_open.
  void Resume() { Pump(); }

  /// Calls `listener` once, when Workspace::changes() has passed `seen`, which may be at once.
  /// The change need not be durable yet: learn what it is through a task.
  using ListenerId = std::uint64_t;
  ListenerId WhenChanged(std::uint64_t seen, std::function<void()> listener);
  void Forget(ListenerId id) { listeners_.erase(id); }

  bool idle() const { return !held_ && queue_.empty() && FileIsFree(); }
  bool durable() const { return durable_; }
  bool closing() const { return closing_; }
  std::uint64_t last_used() const { return last_used_; }
  /// Tells this object from every other that the process has had.
  std::uint64_t serial() const { return serial_; }
  // As of the last turn.
  std::uint64_t changes() const { return changes_; }
  bool open() const { return open_; }
  std::uint64_t bytes() const { return bytes_; }
  /// True if the graph is closed and has no counter that destroying this object would lose.
  bool unused() const { return !open_ && recomputed_ == 0; }

 private:
  struct Entry {
    Task task;
    /// Set in place of a task: lends the workspace to the callback, which must call Release().
    std::function<void()> borrow;
  };
  struct Turn;

  bool FileIsFree() const { return committer_.idle() && !writing_snapshot_; }
  void Pump();
  bool TryShortcut();
  /// If too many files are open, queues the graph in Host::waiting_to_open and returns false.
  bool TryReserveFile();
  void CountFile(bool open);
  void StartTurn();
  void EndTurn(Turn& turn);
  void Release();
  void CountWork();
  void Account(bool open, std::uint64_t bytes);
  void Announce();
  void SnapshotIfDue();
  void WriteSnapshot(std::shared_ptr<storage::CapturedSnapshot> capture);
  void Continue();

  Host& host_;
  std::uint64_t serial_ = ++host_.graphs_made;
  std::string name_;
  bool durable_;
  /// Whether it counts towards Host::open_files.
  bool file_counted_ = false;
  /// Not to be touched while `held_`.
  std::shared_ptr<Workspace> workspace_;
  bool held_ = false;
  std::deque<Entry> queue_;
  Committer committer_;
  bool engine_faulty_ = false;
  bool snapshot_queued_ = false;
  bool writing_snapshot_ = false;
  bool closing_ = false;
  std::uint64_t last_used_ = 0;

  std::map<ListenerId, std::function<void()>> listeners_;
  ListenerId next_listener_ = 0;

  // Copied from the workspace after each turn.
  storage::GraphFile* file_ = nullptr;
  bool open_ = false;
  std::uint64_t bytes_ = 0;
  std::uint64_t changes_ = 0;
  std::uint64_t recomputed_ = 0;
  WorkDone work_done_;
};

}  // namespace phasor
