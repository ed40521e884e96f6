#include "storage/chunks.h"

#include <SQLiteCpp/VariadicBind.h>
#include <xxhash.h>

#include <algorithm>
#include <memory>

#include "engine/base/column.h"

namespace phasor::storage {
namespace {

template <typename Byte>
std::span<Byte> ChunkOf(std::span<Byte> section, std::size_t index) {
  const std::span<Byte> rest = section.subspan(index * kChunkBytes);
  return rest.first(std::min(rest.size(), kChunkBytes));
}

std::uint64_t ChunkChecksum(std::span<const std::byte> chunk) {
  return XXH3_64bits(chunk.data(), chunk.size());
}

/// Copies from SQLite's pages straight into `bytes`. A SELECT would make another copy.
bool ReadChunk(SQLite::Database& database, ChunkRef chunk, std::span<std::byte> bytes) {
  sqlite3_blob* opened = nullptr;
  int status = sqlite3_blob_open(database.getHandle(), "main", "chunks", "bytes",
                                 static_cast<sqlite3_int64>(chunk.id), /*flags=*/0, &opened);
  const std::unique_ptr<sqlite3_blob, int (*)(sqlite3_blob*)> blob(opened, sqlite3_blob_close);
  if (status == SQLITE_OK) {
    status = sqlite3_blob_read(blob.get(), bytes.data(), static_cast<int>(bytes.size()), 0);
  }
  // A missing or short row is SQLITE_ERROR.
  if (status == SQLITE_ERROR || status == SQLITE_CORRUPT) return false;
  database.check(status);
  return ChunkChecksum(bytes) == chunk.checksum;
}

}  // namespace

void ChunkCutter::Write(Section section, std::span<const std::byte> bytes) {
  Begin(section);
  for (std::size_t index = 0; index * kChunkBytes < bytes.size(); ++index) {
    Add(ChunkOf(bytes, index));
  }
}

void ChunkCutter::Begin(Section section) {
  const auto found = stored_.find(section.name);
  before_ = found != stored_.end() ? found->second.chunks : std::span<const ChunkRef>();
  current_ = &(sections_[std::string(section.name)] = {.version = section.version});
}

void ChunkCutter::Add(std::span<const std::byte> chunk) {
  const std::size_t index = current_->chunks.size();
  const std::uint64_t checksum = ChunkChecksum(chunk);
  current_->size += chunk.size();
  if (index < before_.size() && before_[index].checksum == checksum) {
    current_->chunks.push_back(before_[index]);
  } else {
    current_->chunks.push_back({next_id_, checksum});
    sink_(next_id_++, {reinterpret_cast<const char*>(chunk.data()), chunk.size()});
  }
}

void FrozenSections::Write(Section section, std::span<const std::byte> bytes) {
  auto frozen = std::make_shared<FrozenBytes>(bytes);
  frozen->Preserve(0, bytes.size());
  sections_.push_back({std::string(section.name), section.version, std::move(frozen)});
}

void FrozenSections::WriteColumn(Section section, const RawColumn& column) {
  sections_.push_back({std::string(section.name), section.version, column.Freeze()});
}

bool FrozenSections::CutNext(ChunkCutter& cutter) {
  if (sections_.empty()) return false;
  const Frozen& section = sections_.front();
  if (cut_bytes_ == 0) cutter.Begin({section.name, section.version});
  chunk_.resize(std::min(kChunkBytes, section.bytes->size() - cut_bytes_));
  section.bytes->ReadNext(chunk_);
  if (!chunk_.empty()) cutter.Add(chunk_);
  cut_bytes_ += chunk_.size();
  if (cut_bytes_ == section.bytes->size()) {
    sections_.pop_front();
    cut_bytes_ = 0;
  }
  return true;
}

std::optional<std::size_t> ChunkReader::Size(Section section) {
  const auto found = stored_.find(section.name);
  if (found == stored_.end() || found->second.version != section.version) return std::nullopt;
  return found->second.size;
}

bool ChunkReader::Read(Section section, std::span<std::byte> bytes) {
  if (Size(section) != bytes.size()) return false;
  const auto& [name, stored] = *stored_.find(section.name);
  if (ReadChunks(stored, bytes)) {
    verified_.emplace(name, stored);
    return true;
  }
  if (!IsMemo(name)) throw Damaged(std::format("section '{}' fails its checksum", name));
  damaged_memos_.push_back(name);
  return false;
}

bool ChunkReader::ReadChunks(const StoredSection& section, std::span<std::byte> bytes) {
  for (std::size_t index = 0; index < section.chunks.size(); ++index) {
    if (!ReadChunk(database_, section.chunks[index], ChunkOf(bytes, index))) return false;
  }
  return true;
}

SQLite::Statement PrepareChunkInsert(SQLite::Database& database) {
  return {database, "INSERT INTO chunks VALUES (?, ?)"};
}

std::uint64_t FirstUnusedChunkId(SQLite::Database& database) {
  return QueryNumber(database, "SELECT max(id) FROM chunks") + 1;
}

ChunkSweeper::ChunkSweeper(const Sections& sections) {
  for (const auto& [name, section] : sections) {
    for (const ChunkRef& chunk : section.chunks) listed_.push_back(chunk.id);
  }
  std::sort(listed_.begin(), listed_.end());
}

bool ChunkSweeper::Step(SQLite::Database& database, std::uint64_t budget) {
  const std::uint64_t limit = budget / kChunkBytes + 1;
  std::vector<std::uint64_t> seen;
  SQLite::Statement rows(database, "SELECT id FROM chunks WHERE id > ? ORDER BY id LIMIT ?");
  SQLite::bind(rows, static_cast<std::int64_t>(last_seen_), static_cast<std::int64_t>(limit));
  while (rows.executeStep()) seen.push_back(NumberAt(rows, 0));

  SQLite::Statement erase(database, "DELETE FROM chunks WHERE id = ?");
  for (const std::uint64_t id : seen) {
    if (!std::binary_search(listed_.begin(), listed_.end(), id)) Run(erase, {id});
    last_seen_ = id;
  }
  return seen.size() == limit;
}

}  // namespace phasor::storage
