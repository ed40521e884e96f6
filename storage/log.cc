#include "storage/log.h"

#include <algorithm>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

namespace phasor::storage {
namespace {

/// Far below SQLite's limit on a blob, and small enough that copying a row costs little memory.
constexpr std::size_t kRowBytes = 1 << 20;
/// What a row takes besides its bytes.
constexpr std::uint64_t kRowOverhead = 32;

constexpr const char* kSelectRows =
    "SELECT id, revision, nodes, last, checksum, bytes FROM log WHERE id > ? AND id <= ? "
    "ORDER BY id";

std::uint64_t TakeNumber(std::string_view& bytes) {
  const char* next = bytes.data();
  const std::uint64_t number = protozero::decode_varint(&next, bytes.data() + bytes.size());
  bytes.remove_prefix(next - bytes.data());
  return number;
}

std::uint64_t RowChecksum(const Head& head, bool last, std::string_view bytes) {
  return Checksum({head.incarnation, head.log_id, head.revision, head.nodes, last}, bytes);
}

struct Row {
  Head head;
  bool last;
  std::string_view bytes;
};

SQLite::Statement SelectRows(SQLite::Database& database, const std::string& query,
                             std::uint64_t after_id, std::uint64_t last_id) {
  SQLite::Statement rows(database, query);
  rows.bind(1, static_cast<std::int64_t>(after_id));
  rows.bind(2, static_cast<std::int64_t>(last_id));
  return rows;
}

Row CheckedRow(const SQLite::Statement& rows, std::uint64_t incarnation) {
  const Row row{.head = {.incarnation = incarnation,
                         .revision = NumberAt(rows, 1),
                         .nodes = static_cast<std::uint32_t>(NumberAt(rows, 2)),
                         .log_id = NumberAt(rows, 0)},
                .last = NumberAt(rows, 3) != 0,
                .bytes = BytesAt(rows, 5)};
  if (RowChecksum(row.head, row.last, row.bytes) != NumberAt(rows, 4)) {
    throw Damaged(std::format("log row {} fails its checksum", row.head.log_id));
  }
  return row;
}

Damaged MissingRow(std::uint64_t id) { return Damaged(std::format("log row {} is missing", id)); }

}  // namespace

void Origins::Remember(std::span<const Origin> origins) {
  for (const Origin& origin : origins) {
    std::erase_if(origins_, [&](const Origin& old) { return old.stream == origin.stream; });
    if (origins_.size() == kRememberedStreams) origins_.erase(origins_.begin());
    origins_.push_back(origin);
  }
}

std::optional<std::uint64_t> Origins::LastLine(std::uint64_t stream) const {
  for (const Origin& origin : origins_) {
    if (origin.stream == stream) return origin.line;
  }
  return std::nullopt;
}

void EncodeOrigins(std::span<const Origin> origins, std::string& out) {
  protozero::add_varint_to_buffer(&out, origins.size());
  for (const Origin& origin : origins) {
    protozero::add_varint_to_buffer(&out, origin.stream);
    protozero::add_varint_to_buffer(&out, origin.line);
  }
}

std::vector<Origin> DecodeOrigins(std::string_view& bytes) {
  std::vector<Origin> origins;
  for (std::uint64_t count = TakeNumber(bytes); count > 0; --count) {
    origins.push_back({.stream = TakeNumber(bytes), .line = TakeNumber(bytes)});
  }
  return origins;
}

LogWriter::LogWriter(SQLite::Database& database)
    : database_(database), insert_(database, "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?)") {}

std::uint64_t LogWriter::Append(const Group& group, Head& head) {
  Head next{head.incarnation, group.revision, group.nodes, head.log_id};
  std::uint64_t stored = 0;
  std::string row;
  const auto insert_row = [&](bool last) {
    ++next.log_id;
    Run(insert_, {next.log_id, next.revision, next.nodes, last, RowChecksum(next, last, row)}, row);
    stored += row.size() + kRowOverhead;
    row.clear();
  };

  // A record of one row, which is the usual case, commits by itself.
  std::optional<SQLite::Transaction> transaction;
  EncodeOrigins(group.origins, row);
  for (std::string_view batch : group.batches) {
    protozero::add_varint_to_buffer(&row, batch.size());
    while (row.size() + batch.size() > kRowBytes) {
      const std::size_t room = kRowBytes - std::min(row.size(), kRowBytes);
      row.append(batch.substr(0, room));
      batch.remove_prefix(room);
      if (!transaction) transaction.emplace(database_);
      insert_row(/*last=*/false);
    }
    row.append(batch);
  }
  insert_row(/*last=*/true);
  if (transaction) transaction->commit();
  head = next;
  return stored;
}

std::uint64_t ReadLog(SQLite::Database& database, std::uint64_t last_id, Head& head,
                      Origins& origins, const std::function<void(std::string_view)>& apply) {
  std::uint64_t read = 0;
  std::uint64_t next_id = head.log_id + 1;
  std::string record;
  for (auto rows = SelectRows(database, kSelectRows, head.log_id, last_id); rows.executeStep();) {
    const Row row = CheckedRow(rows, head.incarnation);
    if (row.head.log_id != next_id) throw MissingRow(next_id);
    ++next_id;
    read += row.bytes.size() + kRowOverhead;
    record.append(row.bytes);
    if (!row.last) continue;

    std::string_view rest = record;
    origins.Remember(DecodeOrigins(rest));
    while (!rest.empty()) {
      const std::uint64_t size = TakeNumber(rest);
      if (size > rest.size()) throw Damaged("a logged batch is cut short");
      apply(rest.substr(0, size));
      rest.remove_prefix(size);
    }
    head = row.head;
    record.clear();
  }
  if (next_id != head.log_id + 1) throw MissingRow(next_id);
  return read;
}

void SkipLog(SQLite::Database& database, std::uint64_t last_id, Head& head) {
  const std::string query = std::format("{} DESC LIMIT 1", kSelectRows);
  SQLite::Statement rows = SelectRows(database, query, head.log_id, last_id);
  if (rows.executeStep()) head = CheckedRow(rows, head.incarnation).head;
}

bool TrimLog(SQLite::Database& database, std::uint64_t last_id, std::uint64_t budget) {
  std::uint64_t through = 0;
  std::uint64_t bytes = 0;
  for (auto rows = SelectRows(
           database, "SELECT id, length(bytes) FROM log WHERE id > ? AND id <= ?", 0, last_id);
       bytes < budget && rows.executeStep();) {
    through = NumberAt(rows, 0);
    bytes += NumberAt(rows, 1) + kRowOverhead;
  }
  SQLite::Statement erase(database, "DELETE FROM log WHERE id <= ?");
  Run(erase, {through});
  return bytes >= budget;
}

void CutLog(SQLite::Database& database, std::uint64_t last_id) {
  SQLite::Statement erase(database, "DELETE FROM log WHERE id > ?");
  Run(erase, {last_id});
}

}  // namespace phasor::storage
