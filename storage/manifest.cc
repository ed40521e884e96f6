#include "storage/manifest.h"

#include <cstring>
#include <optional>

namespace phasor::storage {
namespace {

std::string_view ChunkList(const StoredSection& section) {
  return {reinterpret_cast<const char*>(section.chunks.data()),
          section.chunks.size() * sizeof(ChunkRef)};
}

std::uint64_t SectionChecksum(std::string_view name, const StoredSection& section) {
  return Checksum({Checksum({}, name), section.version, section.size}, ChunkList(section));
}

/// Covers the sections that cannot be computed again, so that a lost one is noticed.
std::uint64_t GraphSectionsChecksum(const Sections& sections) {
  std::uint64_t checksum = 0;
  for (const auto& [name, section] : sections) {
    if (!IsMemo(name)) checksum = Checksum({checksum, SectionChecksum(name, section)}, {});
  }
  return checksum;
}

struct SnapshotRow {
  Head head;
  std::uint64_t graph_sections = 0;
  std::string origins;

  std::uint64_t checksum() const {
    return Checksum({head.incarnation, head.revision, head.nodes, head.log_id, graph_sections},
                    origins);
  }
};

SnapshotRow ReadSnapshotRow(SQLite::Database& database) {
  SQLite::Statement rows(database,
                         "SELECT incarnation, revision, nodes, log_id, graph_sections, checksum, "
                         "origins FROM snapshot");
  if (!rows.executeStep()) throw Damaged("it has no snapshot");
  SnapshotRow row{.head = {.incarnation = NumberAt(rows, 0),
                           .revision = NumberAt(rows, 1),
                           .nodes = static_cast<std::uint32_t>(NumberAt(rows, 2)),
                           .log_id = NumberAt(rows, 3)},
                  .graph_sections = NumberAt(rows, 4),
                  .origins = std::string(BytesAt(rows, 6))};
  if (row.checksum() != NumberAt(rows, 5)) throw Damaged("the snapshot row fails its checksum");
  return row;
}

std::optional<StoredSection> CheckedSection(std::string_view name, const SQLite::Statement& row) {
  StoredSection section{.version = static_cast<std::uint32_t>(NumberAt(row, 1)),
                        .size = NumberAt(row, 2)};
  const std::string_view list = BytesAt(row, 4);
  const std::uint64_t count = section.size / kChunkBytes + (section.size % kChunkBytes != 0);
  if (list.size() != count * sizeof(ChunkRef)) return std::nullopt;
  section.chunks.resize(count);
  if (count > 0) std::memcpy(section.chunks.data(), list.data(), list.size());
  if (SectionChecksum(name, section) != NumberAt(row, 3)) return std::nullopt;
  return section;
}

}  // namespace

bool IsMemo(std::string_view section) { return section.starts_with("memo/"); }

std::uint64_t TotalBytes(const Sections& sections) {
  std::uint64_t bytes = 0;
  for (const auto& [name, section] : sections) bytes += section.size;
  return bytes;
}

void WriteManifest(SQLite::Database& database, const Manifest& manifest) {
  database.exec("DELETE FROM sections; DELETE FROM snapshot");
  for (const auto& [name, section] : manifest.sections) {
    SQLite::Statement insert(database, "INSERT INTO sections VALUES (?5, ?1, ?2, ?3, ?4)");
    insert.bind(5, name);
    Run(insert, {section.version, section.size, SectionChecksum(name, section)},
        ChunkList(section));
  }

  const Head& head = manifest.head;
  SnapshotRow row{.head = head, .graph_sections = GraphSectionsChecksum(manifest.sections)};
  EncodeOrigins(manifest.origins.all(), row.origins);
  SQLite::Statement insert(database, "INSERT INTO snapshot VALUES (?, ?, ?, ?, ?, ?, ?)");
  Run(insert,
      {head.incarnation, head.revision, head.nodes, head.log_id, row.graph_sections,
       row.checksum()},
      row.origins);
}

Manifest ReadManifest(SQLite::Database& database, std::vector<std::string>& damaged_memos) {
  const SnapshotRow row = ReadSnapshotRow(database);
  Manifest manifest{.head = row.head};
  std::string_view origins = row.origins;
  manifest.origins.Remember(DecodeOrigins(origins));

  SQLite::Statement rows(database, "SELECT name, version, size, checksum, chunks FROM sections");
  while (rows.executeStep()) {
    std::string name(BytesAt(rows, 0));
    if (std::optional<StoredSection> section = CheckedSection(name, rows)) {
      manifest.sections.emplace(std::move(name), std::move(*section));
    } else {
      // The name itself may be what is damaged. The check below tells whether it was a memo.
      damaged_memos.push_back(std::move(name));
    }
  }
  if (GraphSectionsChecksum(manifest.sections) != row.graph_sections) {
    throw Damaged("a section of the snapshot is missing or fails its checksum");
  }
  return manifest;
}

Head ReadSnapshotHead(SQLite::Database& database) { return ReadSnapshotRow(database).head; }

}  // namespace phasor::storage
