#include "storage/database.h"

#include <xxhash.h>

#include <bit>
#include <string>
#include <system_error>

namespace phasor::storage {
namespace {

static_assert(std::endian::native == std::endian::little, "stored numbers are little-endian");

constexpr const char* kSchema = R"sql(
CREATE TABLE snapshot (incarnation INTEGER, revision INTEGER, nodes INTEGER, log_id INTEGER,
                       graph_sections INTEGER, checksum INTEGER, origins BLOB);
CREATE TABLE sections (name TEXT, version INTEGER, size INTEGER, checksum INTEGER, chunks BLOB);
CREATE TABLE chunks (id INTEGER PRIMARY KEY, bytes BLOB);
CREATE TABLE log (id INTEGER PRIMARY KEY, revision INTEGER, nodes INTEGER, last INTEGER,
                  checksum INTEGER, bytes BLOB);
)sql";

/// The commit that takes the write-ahead log past this size also pays for the checkpoint.
constexpr std::uint64_t kWalBytes = 4 << 20;

void Configure(SQLite::Database& database, int option, bool on) {
  database.check(sqlite3_db_config(database.getHandle(), option, static_cast<int>(on), nullptr));
}

Connection OpenFile(const Folder& folder, std::string_view file) {
  auto database = std::make_unique<SQLite::Database>(
      folder.PathOf(file), SQLite::OPEN_READWRITE | SQLite::OPEN_NOMUTEX, 0, folder.vfs());
  // Closing merges the write-ahead log into the file. With no log, it only removes its own.
  Configure(*database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, folder.HasWal(file));
  Configure(*database, SQLITE_DBCONFIG_ENABLE_TRIGGER, false);
  Configure(*database, SQLITE_DBCONFIG_ENABLE_VIEW, false);
  // An exclusive lock needs no shared-memory file, so a graph still opens on a full disk.
  database->exec(
      "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cell_size_check = ON; PRAGMA secure_delete = OFF;"
      "PRAGMA temp_store = MEMORY");
  return database;
}

void UseWal(SQLite::Database& database) {
  SQLite::Statement change(database, "PRAGMA journal_mode = WAL");
  // The last step commits the change.
  while (change.executeStep()) {
    if (BytesAt(change, 0) != "wal") throw std::runtime_error("SQLite has no write-ahead log here");
  }
}

std::string CauseOfDamage(std::string_view what) {
  return std::format("its file is damaged ({}); restore a backup, or drop it and load it again",
                     what);
}

std::string CauseInSqlite(const SQLite::Exception& error) {
  switch (error.getErrorCode() & 0xff) {
    case SQLITE_ERROR:
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return CauseOfDamage(error.what());
    case SQLITE_BUSY:
      return "another program has its file open; close that program";
    case SQLITE_FULL:
      return "the disk is full; free some space and try again";
    default:
      return std::format("{}; check the disk's health, free space and permissions", error.what());
  }
}

}  // namespace

Connection BeginDatabase(const Folder& folder, std::string_view file) {
  Connection database = OpenFile(folder, file);
  // With a small page cache, the pages that pass through it stay in the processor's cache.
  database->exec(std::format(
      "PRAGMA page_size = {}; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
      "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA synchronous = FULL; PRAGMA cache_size = 24;"
      "BEGIN; PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
      kPageBytes, kApplicationId, kFormatVersion, kSchema));
  return database;
}

void FinishDatabase(Connection database) {
  database->exec("COMMIT");
  UseWal(*database);
}

Connection Connect(const Folder& folder, std::string_view file) {
  Connection database = OpenFile(folder, file);
  if (QueryNumber(*database, "PRAGMA application_id") != kApplicationId) {
    throw Damaged("it is not a Phasor database");
  }
  const std::uint64_t version = QueryNumber(*database, "PRAGMA user_version");
  if (version > kFormatVersion) {
    throw std::runtime_error(std::format(
        "it was written by a newer Phasor (format {}; this one reads up to {}); upgrade Phasor",
        version, kFormatVersion));
  }
  if (version == 0) throw Damaged("it has no format version");
  database->exec("PRAGMA cache_size = 32");
  return database;
}

void AllowWrites(SQLite::Database& database) {
  database.exec(std::format(
      "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = {}; PRAGMA journal_size_limit = {}",
      kWalBytes / kPageBytes, 2 * kWalBytes));
  UseWal(database);
  Configure(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false);
}

void TryCheckpoint(SQLite::Database& database) {
  sqlite3_wal_checkpoint(database.getHandle(), nullptr);
}

void TryOverwriteFailedCommit(SQLite::Database& database) {
  database.tryExec("ROLLBACK");
  database.tryExec(std::format("PRAGMA user_version = {}", kFormatVersion));
}

std::uint64_t Checksum(std::initializer_list<std::uint64_t> numbers, std::string_view bytes) {
  const std::uint64_t seed = XXH3_64bits(numbers.begin(), numbers.size() * sizeof(std::uint64_t));
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

void Run(SQLite::Statement& statement, std::initializer_list<std::uint64_t> numbers,
         std::string_view blob) {
  statement.tryReset();
  int index = 1;
  for (const std::uint64_t number : numbers) {
    statement.bind(index++, static_cast<std::int64_t>(number));
  }
  if (index <= statement.getBindParameterCount()) {
    statement.bindNoCopy(index, blob.empty() ? "" : blob.data(), static_cast<int>(blob.size()));
  }
  statement.exec();
}

std::uint64_t NumberAt(const SQLite::Statement& row, int column) {
  return row.getColumn(column).getInt64();
}

std::string_view BytesAt(const SQLite::Statement& row, int column) {
  const SQLite::Column value = row.getColumn(column);
  const auto* bytes = static_cast<const char*>(value.getBlob());
  return {bytes, static_cast<std::size_t>(value.getBytes())};
}

std::uint64_t QueryNumber(SQLite::Database& database, const char* query) {
  SQLite::Statement row(database, query);
  return row.executeStep() ? NumberAt(row, 0) : 0;
}

Error DescribeFailure(std::string_view action, std::string_view subject) {
  std::string cause;
  try {
    throw;
  } catch (const Refusal& refusal) {
    if (refusal.error().kind != ErrorKind::kStorage) return refusal.error();
    cause = refusal.error().message;
  } catch (const Damaged& damage) {
    cause = CauseOfDamage(damage.what());
  } catch (const SQLite::Exception& error) {
    cause = CauseInSqlite(error);
  } catch (const std::system_error& error) {
    cause = std::format("{}; check the disk's free space and the state folder's permissions",
                        error.code().message());
  } catch (const std::exception& error) {
    cause = error.what();
  }
  const std::string quoted = subject.empty() ? "" : std::format(" '{}'", subject);
  return {ErrorKind::kStorage, std::format("cannot {}{}: {}", action, quoted, cause)};
}

}  // namespace phasor::storage
