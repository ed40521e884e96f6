// The edit log: one record for each commit, cut into checksummed rows.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/database.h"
#include "storage/graph_file.h"

namespace phasor::storage {

/// The last line of each of the kRememberedStreams streams that wrote last.
class Origins {
 public:
  void Remember(std::span<const Origin> origins);
  std::optional<std::uint64_t> LastLine(std::uint64_t stream) const;
  /// The oldest first.
  std::span<const Origin> all() const { return origins_; }

 private:
  std::vector<Origin> origins_;
};

void EncodeOrigins(std::span<const Origin> origins, std::string& out);
/// Decodes origins, and removes their bytes from the front of `bytes`.
std::vector<Origin> DecodeOrigins(std::string_view& bytes);

/// Where a graph stands after a commit.
struct Head {
  std::uint64_t incarnation = 0;
  Revision revision = 0;
  std::uint32_t nodes = 0;
  /// The id of the commit's last row. Rows are numbered from 1 without gaps, for the graph's life.
  std::uint64_t log_id = 0;
};

/// Above every row's id.
inline constexpr std::uint64_t kWholeLog = std::numeric_limits<std::int64_t>::max();

class LogWriter {
 public:
  explicit LogWriter(SQLite::Database& database);
  /// Commits the group after `head`, and advances that. Returns roughly the bytes stored.
  std::uint64_t Append(const Group& group, Head& head);

 private:
  SQLite::Database& database_;
  SQLite::Statement insert_;
};

/// Passes on each batch after `head`, up to row `last_id`, and advances `head` and `origins`.
/// Returns the bytes read, counted as Append() does.
std::uint64_t ReadLog(SQLite::Database& database, std::uint64_t last_id, Head& head,
                      Origins& origins, const std::function<void(std::string_view)>& apply);

/// Advances `head` as ReadLog() would, reading only the last row.
void SkipLog(SQLite::Database& database, std::uint64_t last_id, Head& head);

/// Deletes about `budget` bytes of the oldest rows, up to row `last_id`. False once none is left.
bool TrimLog(SQLite::Database& database, std::uint64_t last_id, std::uint64_t budget);

/// Deletes the rows after `last_id`.
void CutLog(SQLite::Database& database, std::uint64_t last_id);

}  // namespace phasor::storage
