// One open graph on disk: a snapshot, and the log of the batches applied since.
//
//   apply batches to the engine;  file.Append(group);  acknowledge them;
//   if (file.SnapshotDue()) { capture = file.Capture(engine);  elsewhere: file.Write(capture); }
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace phasor::storage {

struct GraphInfo {
  /// Random and never 0. Tells a graph from an earlier one of the same name.
  std::uint64_t incarnation = 0;
  Revision revision = 0;
  std::uint32_t nodes = 0;
  /// The size on disk.
  std::uint64_t bytes = 0;
};

/// How far a client's stream of edits has come.
struct Origin {
  std::uint64_t stream = 0;
  std::uint64_t line = 0;
};

/// A graph remembers this many streams: those that wrote last.
inline constexpr std::size_t kRememberedStreams = 1024;

/// What one commit stores.
struct Group {
  /// Each raised the revision by one, in this order. May be empty, to store only origins.
  std::vector<std::string> batches;
  std::vector<Origin> origins;
  /// The engine's revision and node count after the last batch.
  Revision revision = 0;
  std::uint32_t nodes = 0;
};

/// A snapshot is due when the log passes either limit. Both grow with the snapshot, which keeps
/// its cost per edit constant, and the time to replay in proportion to the graph.
struct SnapshotPolicy {
  std::uint64_t min_log_bytes = 8 << 20;
  std::uint64_t min_log_batches = 100'000;
  std::uint64_t snapshot_bytes_per_log_byte = 2;
  std::uint64_t snapshot_bytes_per_batch = 256;
};

/// An engine's state at one revision. Dropping it abandons the snapshot.
struct CapturedSnapshot;
struct GraphSlot;

/// Thread-safe. Closing it (the destructor) blocks on the disk, and must follow every other call.
class GraphFile {
 public:
  struct State;
  /// Store makes these.
  explicit GraphFile(std::unique_ptr<State> state);
  ~GraphFile();

  /// One commit: on success the whole group survives a crash or a power cut. After a `storage`
  /// error none of it is stored and the engine is ahead of the disk, so this object refuses all
  /// further writes: destroy both, and open the graph again.
  [[nodiscard]] Result<void> Append(const Group& group);

  /// As of the last commit. These four never wait for a write.
  GraphInfo info() const;
  /// The last line stored for a stream. Returns nullopt if it stored none, or has been forgotten.
  std::optional<std::uint64_t> LastLine(std::uint64_t stream) const;
  /// False if every stream that ever stored a line is remembered.
  bool MayHaveForgotten() const;
  /// False while a capture exists, and for a while after a failed Write().
  bool SnapshotDue() const;

  /// Freezes the engine's sections, which copies next to nothing and does no I/O. Every batch
  /// that the engine has applied must have been appended, and no other capture may exist.
  /// Also worth doing before closing, to keep the memos that questions have filled.
  [[nodiscard]] Result<std::shared_ptr<CapturedSnapshot>> Capture(const Engine& engine);

  /// Stores a capture and drops the log that it covers; writes nothing if nothing changed. Needs no
  /// engine, and takes turns with Append() in short steps, so call it from another thread. After an
  /// error or a crash nothing is lost, and Append() may go on.
  [[nodiscard]] Result<void> Write(std::shared_ptr<CapturedSnapshot> capture);

  /// Reads the file afresh, and checks its pages, its checksums, and the stored memos against a
  /// computation from scratch. Holds up Append() while it reads.
  [[nodiscard]] Result<void> Verify();

 private:
  std::unique_ptr<State> state_;
};

}  // namespace phasor::storage
