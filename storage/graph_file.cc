#include "storage/graph_file.h"

#include <algorithm>
#include <utility>

#include "storage/chunks.h"
#include "storage/graph_file_state.h"

namespace phasor::storage {

struct CapturedSnapshot {
  /// Its sections are filled in as they are stored.
  Manifest manifest;
  std::uint64_t log_bytes = 0;
  FrozenSections frozen;
};

namespace {

/// How much a snapshot writes in one step, during which commits wait.
constexpr std::uint64_t kStepBytes = 512 << 10;
/// Deleting or hashing a byte costs a fraction of writing it.
constexpr std::uint64_t kCheaperFactor = 8;

void RequireWritable(const GraphFile::State& state) {
  if (state.append_failed) throw std::runtime_error("an earlier write failed; open it again");
}

/// Calls `step` with a budget in bytes until it returns false, letting commits in between.
template <typename Step>
void TakeTurns(GraphFile::State& state, const Step& step) {
  std::optional<std::uint64_t> seen_log_bytes;
  for (bool more = true; more;) {
    const std::lock_guard turn(state.turn);
    RequireWritable(state);
    // Each step writes more than the commits since the last one did, or a heavy writer would outrun
    // the snapshots.
    const std::uint64_t logged = state.log_bytes - seen_log_bytes.value_or(state.log_bytes);
    seen_log_bytes = state.log_bytes;
    more = step(*state.database, kStepBytes + 4 * logged);
  }
}

/// Stores the chunks that `stored` lacks.
void StoreChunks(GraphFile::State& state, const Sections& stored, CapturedSnapshot& capture) {
  SQLite::Statement* insert = nullptr;
  std::uint64_t spent = 0;
  ChunkCutter cutter(stored, state.next_chunk_id, [&](std::uint64_t id, std::string_view bytes) {
    state.next_chunk_id = id + 1;
    Run(*insert, {id}, bytes);
    spent += bytes.size();
  });
  TakeTurns(state, [&](SQLite::Database& database, std::uint64_t budget) {
    SQLite::Transaction transaction(database);
    SQLite::Statement statement = PrepareChunkInsert(database);
    insert = &statement;
    bool more = true;
    for (spent = 0; more && spent < budget; spent += kChunkBytes / kCheaperFactor) {
      more = capture.frozen.CutNext(cutter);
    }
    transaction.commit();
    return more;
  });
  capture.manifest.sections = cutter.TakeSections();
}

/// The one commit in which the new snapshot takes the place of the old.
void SwitchTo(GraphFile::State& state, CapturedSnapshot& capture) {
  const std::lock_guard turn(state.turn);
  RequireWritable(state);
  SQLite::Transaction transaction(*state.database);
  WriteManifest(*state.database, capture.manifest);
  transaction.commit();

  const std::lock_guard lock(state.mutex);
  state.snapshot = std::make_shared<Manifest>(std::move(capture.manifest));
  state.snapshot_bytes = TotalBytes(state.snapshot->sections);
  state.counted_revision = state.snapshot->head.revision;
  state.counted_log_bytes = capture.log_bytes;
}

std::shared_ptr<const Manifest> StoredSnapshot(GraphFile::State& state) {
  const std::lock_guard lock(state.mutex);
  return state.snapshot;
}

/// Free pages are kept for the next round of churn, unless the graph has shrunk.
void ReturnSpareDisk(GraphFile::State& state, std::uint64_t snapshot_bytes) {
  std::uint64_t allowed = 2 * (snapshot_bytes + state.policy.min_log_bytes);
  bool shrinking = false;
  TakeTurns(state, [&](SQLite::Database& database, std::uint64_t budget) {
    if (QueryNumber(database, "PRAGMA freelist_count") * kPageBytes <= allowed) {
      if (shrinking) TryCheckpoint(database);
      return false;
    }
    if (!std::exchange(shrinking, true)) allowed /= 2;
    database.exec(std::format("PRAGMA incremental_vacuum({})", budget / kPageBytes));
    return true;
  });
}

/// Deletes the log rows and chunks that the stored snapshot does not need.
void CollectGarbage(GraphFile::State& state) {
  const std::shared_ptr<const Manifest> snapshot = StoredSnapshot(state);
  TakeTurns(state, [&](SQLite::Database& database, std::uint64_t budget) {
    return TrimLog(database, snapshot->head.log_id, budget * kCheaperFactor);
  });
  ChunkSweeper sweeper(snapshot->sections);
  TakeTurns(state, [&](SQLite::Database& database, std::uint64_t budget) {
    SQLite::Transaction transaction(database);
    const bool more = sweeper.Step(database, budget * kCheaperFactor);
    transaction.commit();
    return more;
  });
  ReturnSpareDisk(state, TotalBytes(snapshot->sections));
}

}  // namespace

GraphFile::State::State(std::string name, std::shared_ptr<Folder> folder, SnapshotPolicy policy,
                        Lease lease, Connection connection, Contents contents)
    : name(std::move(name)),
      folder(std::move(folder)),
      policy(policy),
      lease(std::move(lease)),
      database(std::move(connection)),
      log(*database),
      next_chunk_id(FirstUnusedChunkId(*database)),
      head(contents.head),
      origins(std::move(contents.origins)),
      log_bytes(contents.log_bytes),
      snapshot(std::make_shared<Manifest>(std::move(contents.snapshot))),
      snapshot_bytes(TotalBytes(snapshot->sections)),
      counted_revision(snapshot->head.revision) {}

GraphFile::GraphFile(std::unique_ptr<State> state) : state_(std::move(state)) {}
GraphFile::~GraphFile() = default;

Result<void> GraphFile::Append(const Group& group) {
  State& state = *state_;
  const std::lock_guard turn(state.turn);
  Result<void> result = Guard("store an edit to graph", state.name, [&] {
    RequireWritable(state);
    Head head = state.head;
    if (group.revision != head.revision + group.batches.size()) {
      throw std::logic_error(std::format("{} batches do not lead from revision {} to {}",
                                         group.batches.size(), head.revision, group.revision));
    }
    const std::uint64_t bytes = state.log.Append(group, head);
    state.lease.Set(head);
    const std::lock_guard lock(state.mutex);
    state.origins.Remember(group.origins);
    state.head = head;
    state.log_bytes += bytes;
  });
  if (!result && !std::exchange(state.append_failed, true)) {
    state.lease.slot().last_valid_row = state.head.log_id;
    TryOverwriteFailedCommit(*state.database);
  }
  return result;
}

GraphInfo GraphFile::info() const {
  std::unique_lock lock(state_->mutex);
  const Head head = state_->head;
  lock.unlock();
  return InfoOf(*state_->folder, state_->name, head);
}

std::optional<std::uint64_t> GraphFile::LastLine(std::uint64_t stream) const {
  const std::lock_guard lock(state_->mutex);
  return state_->origins.LastLine(stream);
}

bool GraphFile::MayHaveForgotten() const {
  const std::lock_guard lock(state_->mutex);
  return state_->origins.all().size() == kRememberedStreams;
}

bool GraphFile::SnapshotDue() const {
  State& state = *state_;
  const SnapshotPolicy& policy = state.policy;
  const std::lock_guard lock(state.mutex);
  const std::uint64_t max_bytes =
      std::max(policy.min_log_bytes, state.snapshot_bytes / policy.snapshot_bytes_per_log_byte);
  const std::uint64_t max_batches =
      std::max(policy.min_log_batches, state.snapshot_bytes / policy.snapshot_bytes_per_batch);
  return state.capture.expired() && (state.log_bytes - state.counted_log_bytes >= max_bytes ||
                                     state.head.revision - state.counted_revision >= max_batches);
}

Result<std::shared_ptr<CapturedSnapshot>> GraphFile::Capture(const Engine& engine) {
  State& state = *state_;
  return Guard("take a snapshot of graph", state.name, [&] {
    auto capture = std::make_shared<CapturedSnapshot>();
    std::unique_lock lock(state.mutex);
    if (!state.capture.expired()) throw std::logic_error("another is under way");
    if (engine.revision() != state.head.revision) {
      throw std::logic_error(std::format("it is at revision {}, but its log is at {}",
                                         engine.revision(), state.head.revision));
    }
    state.capture = capture;
    capture->manifest = {.head = state.head, .origins = state.origins};
    capture->log_bytes = state.log_bytes;
    lock.unlock();
    engine.Save(capture->frozen);
    return capture;
  });
}

Result<void> GraphFile::Write(std::shared_ptr<CapturedSnapshot> capture) {
  State& state = *state_;
  const std::shared_ptr<CapturedSnapshot> taken = std::move(capture);
  const auto guard = [&](const auto& work) {
    return Guard("store a snapshot of graph", state.name, work);
  };
  Result<void> result = guard([&] {
    const std::lock_guard lock(state.mutex);
    if (!taken || taken != state.capture.lock())
      throw std::logic_error("its capture is not current");
  });
  if (!result) return result;

  const std::shared_ptr<const Manifest> stored = StoredSnapshot(state);
  bool changed = true;
  result = guard([&] {
    StoreChunks(state, stored->sections, *taken);
    changed = taken->manifest.head.log_id != stored->head.log_id ||
              taken->manifest.sections != stored->sections;
    if (changed) SwitchTo(state, *taken);
  });
  if (changed) {
    // After a failure too, or the chunks of the abandoned snapshot would keep a full disk full.
    const Result<void> collected = guard([&] { CollectGarbage(state); });
    if (result) result = collected;
  }

  const std::lock_guard lock(state.mutex);
  state.capture.reset();
  if (!result) {
    state.counted_revision = state.head.revision;
    state.counted_log_bytes = state.log_bytes;
  }
  return result;
}

Result<void> GraphFile::Verify() {
  State& state = *state_;
  return Guard("verify graph", state.name, [&] {
    std::unique_lock turn(state.turn);
    SQLite::Database& database = *state.database;
    database.exec("PRAGMA shrink_memory");
    const std::string verdict = database.execAndGet("PRAGMA integrity_check(1)").getString();
    if (verdict != "ok") throw Damaged(verdict);
    WholeGraph graph = ReadWholeGraph(database);
    if (graph.contents.head.log_id != state.head.log_id) throw Damaged("the log's end is missing");
    turn.unlock();

    if (!graph.damaged_memos.empty()) {
      throw std::runtime_error(
          std::format("the stored results '{}' are damaged; restart the daemon to rebuild them",
                      graph.damaged_memos.front()));
    }
    OrRefuse(graph.engine.CheckInvariants());
  });
}

}  // namespace phasor::storage
