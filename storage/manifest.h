// What a snapshot consists of: the commit that it stands for, and the chunks of each section.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "storage/database.h"
#include "storage/log.h"

namespace phasor::storage {

/// The size of every chunk but a section's last. Small enough that an edit rewrites few bytes, and
/// large enough that writing them costs little more than one blob.
inline constexpr std::size_t kChunkBytes = 64 << 10;

struct ChunkRef {
  std::uint64_t id;
  std::uint64_t checksum;
  bool operator==(const ChunkRef&) const = default;
};

struct StoredSection {
  std::uint32_t version = 0;
  std::uint64_t size = 0;
  std::vector<ChunkRef> chunks;
  bool operator==(const StoredSection&) const = default;
};

using Sections = std::map<std::string, StoredSection, std::less<>>;

struct Manifest {
  Head head;
  Origins origins;
  Sections sections;
};

/// Whether the section holds results that can be computed again.
bool IsMemo(std::string_view section);
std::uint64_t TotalBytes(const Sections& sections);

/// Replaces the stored manifest. Call it in a transaction.
void WriteManifest(SQLite::Database& database, const Manifest& manifest);

/// A memo whose row is damaged is left out, and named in `damaged_memos`. Other damage is thrown.
Manifest ReadManifest(SQLite::Database& database, std::vector<std::string>& damaged_memos);

/// The manifest's head alone.
Head ReadSnapshotHead(SQLite::Database& database);

}  // namespace phasor::storage
