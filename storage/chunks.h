// Cuts an engine's sections into checksummed chunks, and joins them again. A stored chunk is never
// changed: a new snapshot shares the ones that still hold, and adds others under new ids.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/base/frozen_bytes.h"
#include "engine/base/snapshot.h"
#include "storage/manifest.h"

namespace phasor::storage {

class ChunkCutter : public SnapshotWriter {
 public:
  using Sink = std::function<void(std::uint64_t id, std::string_view bytes)>;

  /// Passes to `sink` each chunk that differs from its place in `stored`, with ids from `first_id`.
  ChunkCutter(const Sections& stored, std::uint64_t first_id, Sink sink)
      : stored_(stored), next_id_(first_id), sink_(std::move(sink)) {}

  void Write(Section section, std::span<const std::byte> bytes) override;
  /// Begin() and Add() do what Write() does, a chunk at a time.
  void Begin(Section section);
  void Add(std::span<const std::byte> chunk);
  Sections TakeSections() { return std::move(sections_); }

 private:
  const Sections& stored_;
  std::uint64_t next_id_;
  Sink sink_;
  Sections sections_;
  StoredSection* current_ = nullptr;
  /// The chunks that `stored_` has for the current section.
  std::span<const ChunkRef> before_;
};

/// An engine's sections as of one moment, which can be cut later, on another thread.
class FrozenSections : public SnapshotWriter {
 public:
  void Write(Section section, std::span<const std::byte> bytes) override;
  void WriteColumn(Section section, const RawColumn& column) override;

  /// Gives `cutter` one more chunk. False once there is none.
  bool CutNext(ChunkCutter& cutter);

 private:
  struct Frozen {
    std::string name;
    std::uint32_t version;
    std::shared_ptr<FrozenBytes> bytes;
  };

  std::deque<Frozen> sections_;
  /// How many bytes of the first section have been cut.
  std::size_t cut_bytes_ = 0;
  std::vector<std::byte> chunk_;
};

class ChunkReader : public SnapshotReader {
 public:
  ChunkReader(SQLite::Database& database, const Sections& stored)
      : database_(database), stored_(stored) {}

  std::optional<std::size_t> Size(Section section) override;
  /// Throws if a section that is not a memo is damaged.
  bool Read(Section section, std::span<std::byte> bytes) override;

  /// The sections that were read intact. Only these may be shared with the next snapshot.
  Sections TakeVerified() { return std::move(verified_); }
  const std::vector<std::string>& damaged_memos() const { return damaged_memos_; }

 private:
  bool ReadChunks(const StoredSection& section, std::span<std::byte> bytes);

  SQLite::Database& database_;
  const Sections& stored_;
  Sections verified_;
  std::vector<std::string> damaged_memos_;
};

/// A statement for Run(), which takes a chunk's id and bytes.
SQLite::Statement PrepareChunkInsert(SQLite::Database& database);
std::uint64_t FirstUnusedChunkId(SQLite::Database& database);

/// Deletes the chunks that no section lists, a few at a time.
class ChunkSweeper {
 public:
  explicit ChunkSweeper(const Sections& sections);
  /// Looks at about `budget` bytes of chunks. False once it has seen them all.
  bool Step(SQLite::Database& database, std::uint64_t budget);

 private:
  /// Sorted.
  std::vector<std::uint64_t> listed_;
  std::uint64_t last_seen_ = 0;
};

}  // namespace phasor::storage
