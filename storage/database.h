// A connection to one graph's SQLite file: the schema, its version, and how failures are reported.
#pragma once

#include <SQLiteCpp/SQLiteCpp.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string_view>

#include "engine/base/error.h"
#include "storage/folder.h"

namespace phasor::storage {

/// "Phsr", in the file's header.
inline constexpr int kApplicationId = 0x50687372;
inline constexpr int kFormatVersion = 1;
/// Larger pages write a snapshot faster, but every commit writes at least one.
inline constexpr std::uint64_t kPageBytes = 16 << 10;

using Connection = std::unique_ptr<SQLite::Database>;

/// Thrown when the file's contents are not what was written.
struct Damaged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Makes the tables in an empty file, in a transaction that stays open. Nothing is journaled, so
/// after a failure the file is of no use.
Connection BeginDatabase(const Folder& folder, std::string_view file);
/// Commits, syncs and closes a database from BeginDatabase().
void FinishDatabase(Connection database);

/// Locks the file and checks its format. Until AllowWrites(), not even closing changes a byte.
Connection Connect(const Folder& folder, std::string_view file);
void AllowWrites(SQLite::Database& database);

/// Copies the write-ahead log into the main file. A failure loses nothing, and is ignored.
void TryCheckpoint(SQLite::Database& database);

/// A commit whose sync failed may still be whole in the write-ahead log, where recovery would find
/// it. This writes an empty commit over it, if the disk allows.
void TryOverwriteFailedCommit(SQLite::Database& database);

/// The xxh3 of a row: its numbers, then its bytes.
std::uint64_t Checksum(std::initializer_list<std::uint64_t> numbers, std::string_view bytes);

/// Runs a statement that returns no rows, with these numbers and then, if it takes one, this blob.
void Run(SQLite::Statement& statement, std::initializer_list<std::uint64_t> numbers,
         std::string_view blob = {});
std::uint64_t NumberAt(const SQLite::Statement& row, int column);
/// Valid until the next row.
std::string_view BytesAt(const SQLite::Statement& row, int column);
/// The first value of a query, 0 for NULL.
std::uint64_t QueryNumber(SQLite::Database& database, const char* query);

/// Turns the current exception into "cannot <action> '<subject>': cause; cure". The subject may be
/// empty. Call it in a catch block.
Error DescribeFailure(std::string_view action, std::string_view subject);

/// Runs `work`, and turns what it throws into a value. Refusals of other kinds pass unchanged.
template <typename Work>
auto Guard(std::string_view action, std::string_view subject, const Work& work) {
  return Attempt([&] {
    try {
      return work();
    } catch (const std::exception&) {
      throw Refusal(DescribeFailure(action, subject));
    }
  });
}

}  // namespace phasor::storage
