// A whole graph at once: from an engine to a new file, and from a file to a new engine.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/engine.h"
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
  /// Of the log since the snapshot.
  std::uint64_t log_bytes = 0;
};

/// Fills `file` with a snapshot of `engine` and an empty log, and syncs it.
Contents WriteWholeGraph(const Folder& folder, const TemporaryFile& file, const Engine& engine,
                         std::uint64_t incarnation, const Origins& origins = {});

struct WholeGraph {
  Engine engine;
  Contents contents;
  std::vector<std::string> damaged_memos;
};

/// Restores the snapshot, and replays the log up to row `last_id`. Writes nothing.
WholeGraph ReadWholeGraph(SQLite::Database& database, std::uint64_t last_id = kWholeLog);

}  // namespace phasor::storage
