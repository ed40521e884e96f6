#include "daemon/graphs/committer.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "daemon/process/log.h"

namespace phasor {
namespace {

template <typename T>
void MoveOnto(std::vector<T>& from, std::vector<T>& to) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

}  // namespace

Committer::Committer(Host& host, std::function<void()> after_commit)
    : host_(host), after_commit_(std::move(after_commit)) {}

void Committer::Add(storage::GraphFile& file, storage::Group group, std::shared_ptr<void> owner) {
  if (failed() || group.batches.empty()) return;
  if (!collecting_) collecting_ = std::make_unique<Commit>();
  storage::Group& next = collecting_->group;
  MoveOnto(group.batches, next.batches);
  MoveOnto(group.origins, next.origins);
  next.revision = group.revision;
  next.nodes = group.nodes;
  if (!syncing_) Start(file, std::move(owner));
}

void Committer::WhenDurable(Waiter waiter) {
  if (Commit* last = collecting_ ? collecting_.get() : syncing_.get()) {
    last->waiters.push_back(std::move(waiter));
  } else {
    waiter(state_);
  }
}

void Committer::Start(storage::GraphFile& file, std::shared_ptr<void> owner) {
  syncing_ = std::move(collecting_);
  host_.scheduler.Offload(
      [&file, &commit = *syncing_] {
        using Clock = std::chrono::steady_clock;
        const Clock::time_point start = Clock::now();
        commit.result = CatchAsStorageError([&] { return file.Append(commit.group); });
        commit.seconds = std::chrono::duration<double>(Clock::now() - start).count();
        commit.group = {};
      },
      [this, &file, owner = std::move(owner)] { Finish(file, owner); });
}

void Committer::Finish(storage::GraphFile& file, std::shared_ptr<void> owner) {
  const std::unique_ptr<Commit> commit = std::move(syncing_);
  GraphMetrics& metrics = host_.metrics;
  ++metrics.commits;
  metrics.commit_seconds += commit->seconds;
  metrics.slowest_commit_seconds = std::max(metrics.slowest_commit_seconds, commit->seconds);

  state_ = commit->result;
  if (!commit->result) LogError("a commit failed: {}", commit->result.error().message);
  if (collecting_ && failed()) {
    MoveOnto(collecting_->waiters, commit->waiters);
    collecting_.reset();
  }
  if (collecting_) Start(file, std::move(owner));
  for (const Waiter& waiter : commit->waiters) waiter(commit->result);
  after_commit_();
}

}  // namespace phasor
