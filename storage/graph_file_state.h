// What a Store and its GraphFiles share.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "storage/graph_file.h"
#include "storage/whole_graph.h"

namespace phasor::storage {

/// The in-memory state for one graph name.
struct GraphSlot {
  /// Held while the file is made, removed or connected to.
  std::mutex gate;
  /// Set while a connection has the file locked, which keeps List() out of it.
  std::optional<Head> open_at;
  /// Rows after this one were refused. They can come back from the write-ahead log if the disk
  /// failed for good in mid-commit, and the next Open() deletes them.
  std::atomic<std::uint64_t> last_valid_row = kWholeLog;
  /// Guards `open_at`. Never held during I/O.
  std::mutex mutex;
};

/// Marks a graph as open for as long as it lives.
class Lease {
 public:
  Lease(std::shared_ptr<GraphSlot> slot, const Head& head) : slot_(std::move(slot)) { Set(head); }
  Lease(Lease&&) = default;
  ~Lease() {
    if (slot_) Set(std::nullopt);
  }

  void Set(const std::optional<Head>& head) {
    const std::lock_guard lock(slot_->mutex);
    slot_->open_at = head;
  }
  GraphSlot& slot() { return *slot_; }

 private:
  std::shared_ptr<GraphSlot> slot_;
};

/// A lock that is granted in order of arrival. With std::mutex, a snapshot that takes it again at
/// once would keep a commit waiting to the end.
class FairMutex {
 public:
  void lock() {
    std::unique_lock lock(mutex_);
    const std::uint64_t ticket = next_ticket_++;
    turn_changed_.wait(lock, [&] { return turn_ == ticket; });
  }
  void unlock() {
    const std::lock_guard lock(mutex_);
    ++turn_;
    turn_changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable turn_changed_;
  std::uint64_t next_ticket_ = 0;
  std::uint64_t turn_ = 0;
};

struct GraphFile::State {
  /// `connection` must allow writes.
  State(std::string name, std::shared_ptr<Folder> folder, SnapshotPolicy policy, Lease lease,
        Connection connection, Contents contents);

  const std::string name;
  const std::shared_ptr<Folder> folder;
  const SnapshotPolicy policy;
  /// Declared before the connection, so that it is released only after that has closed.
  Lease lease;

  /// Guards the connection and the two members after it.
  FairMutex turn;
  const Connection database;
  LogWriter log;
  bool append_failed = false;
  /// Only the one Write() under way uses it.
  std::uint64_t next_chunk_id;

  /// Guards the rest, and is never held during I/O. `head` and `log_bytes` change only with `turn`
  /// held as well, so either lock will do to read them.
  std::mutex mutex;
  Head head;
  Origins origins;
  /// The bytes logged since the snapshot that the file was opened with.
  std::uint64_t log_bytes;
  std::shared_ptr<const Manifest> snapshot;
  std::uint64_t snapshot_bytes;
  std::weak_ptr<CapturedSnapshot> capture;
  /// Where the policy counts from: the last snapshot, or the last failure to write one.
  Revision counted_revision;
  std::uint64_t counted_log_bytes = 0;
};

inline GraphInfo InfoOf(const Folder& folder, std::string_view name, const Head& head) {
  return {head.incarnation, head.revision, head.nodes, folder.Bytes(FileOf(name))};
}

}  // namespace phasor::storage
