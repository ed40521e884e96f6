// A whole graph at once: from an engine to a new file, and from a file to a new engine.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "storage/chunks.h"
#include "storage/folder.h"
#include "storage/manifest.h"

namespace phasor::storage {

/// What a file holds.
struct Contents {
  /// Lists only the sections that are known to be whole.
  Manifest snapshot;
  /// After the last commit.
  Head head;
  Origins origins;
  /// The size of the log since the snapshot.
  std::uint64_t log_bytes = 0;
};

/// A graph's file while it is being created. It is deleted unless it is published.
class NewFile {
 public:
  explicit NewFile(const Folder& folder);
  ~NewFile() { abandoned_ = true; }

  /// Starts to write the graph's own sections on another thread. Finish() reuses the chunks that
  /// have not changed. If the graph is destroyed first, its columns copy what is still unwritten.
  void WriteAhead(const Graph& graph);
  /// Fills it with a snapshot of `engine` and an empty log, and syncs it.
  Contents Finish(const Engine& engine, std::uint64_t incarnation, const Origins& origins = {});
  void Publish(std::string_view file) { file_.Publish(file); }

 private:
  /// Writes the sections that `save` passes to its cutter, skipping chunks that match `stored`.
  Sections WriteChunks(const Sections& stored, const std::function<void(ChunkCutter&)>& save);

  TemporaryFile file_;
  Connection database_;
  std::atomic<bool> abandoned_ = false;
  /// Declared last, so that its thread has ended before the file is closed.
  std::future<Sections> ahead_;
};

struct WholeGraph {
  Engine engine;
  Contents contents;
  std::vector<std::string> damaged_memos;
};

/// Restores the snapshot, and replays the log up to row `last_id`. Writes nothing.
WholeGraph ReadWholeGraph(SQLite::Database& database, std::uint64_t last_id = kWholeLog);

}  // namespace phasor::storage
