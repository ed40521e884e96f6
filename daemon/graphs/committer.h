// Group commit for one graph: while one group is being synced, the next one collects.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "daemon/graphs/host.h"

namespace phasor {

/// Belongs to the loop thread.
class Committer {
 public:
  using Waiter = std::function<void(const Result<void>&)>;

  /// `after_commit` is called after each commit, following that commit's waiters.
  Committer(Host& host, std::function<void()> after_commit);

  /// Starts storing batches that the engine has applied. This object and the file must stay alive
  /// until idle() is true; `owner` is kept alive for that long.
  void Add(storage::GraphFile& file, storage::Group group, std::shared_ptr<void> owner);

  /// Calls `waiter` once everything added so far is durable, or has failed. Waiters run in order.
  void WhenDurable(Waiter waiter);

  bool idle() const { return !syncing_; }
  /// After a failure the engine is ahead of the disk, so everything fails until Reset().
  bool failed() const { return !state_; }
  void Reset() { state_ = {}; }

 private:
  struct Commit {
    storage::Group group;
    std::vector<Waiter> waiters;
    Result<void> result;
    double seconds = 0;
  };

  void Start(storage::GraphFile& file, std::shared_ptr<void> owner);
  void Finish(storage::GraphFile& file, std::shared_ptr<void> owner);

  Host& host_;
  std::function<void()> after_commit_;
  std::unique_ptr<Commit> syncing_;
  std::unique_ptr<Commit> collecting_;
  Result<void> state_;
};

}  // namespace phasor
