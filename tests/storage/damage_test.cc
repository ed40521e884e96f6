// Files that are not as they were written.
#include <SQLiteCpp/SQLiteCpp.h>

#include "engine/questions/phases.h"
#include "tests/storage/fixture.h"
#include "tests/support/catch.h"

namespace phasor::storage {
namespace {

/// A closed graph at revision 26, with memos in its snapshot and three rows in its log.
struct Stored : Fixture {
  Stored() {
    Create(20);
    IsReady(engine, "n19");
    OrRefuse(Snapshot());
    for (int i = 0; i < 3; ++i) OrRefuse(Commit(2, {{7, 9}}));
    file.reset();
  }

  void Execute(const std::string& sql) const {
    SQLite::Database(database().native(), SQLite::OPEN_READWRITE).exec(sql);
  }

  /// Of a section's first chunk, whose id starts its list, low byte first.
  int ChunkOfSectionWhere(const std::string& condition) const {
    SQLite::Database connection(database().native(), SQLite::OPEN_READWRITE);
    const std::string query = "SELECT chunks FROM sections WHERE size > 0 AND " + condition;
    return static_cast<unsigned char>(connection.execAndGet(query).getString().at(0));
  }
};

/// Returns the message.
std::string CheckRefusedUntouched(Fixture& f) {
  const Files before = f.folder.Read();
  const Result<OpenedGraph> opened = f.store->Open("g");
  REQUIRE(Outcome(opened) == "storage");
  CHECK(OrRefuse(f.store->List()).size() == 1);
  const bool untouched = f.folder.Read() == before;
  CHECK(untouched);
  OrRefuse(f.store->Drop("g"));
  CHECK(std::filesystem::is_empty(f.folder.path()));
  return opened.error().message;
}

}  // namespace

TEST_CASE("damage to any row that cannot be rebuilt is refused, and the file left untouched") {
  Stored f;
  const std::string sql = GENERATE(
      "UPDATE snapshot SET incarnation = 1", "UPDATE snapshot SET revision = 19",
      "UPDATE snapshot SET log_id = 1", "UPDATE snapshot SET origins = x'010101'",
      "DELETE FROM snapshot", "UPDATE sections SET size = size + 1 WHERE name NOT LIKE 'memo/%'",
      "UPDATE sections SET size = 1 << 60", "UPDATE sections SET chunks = NULL",
      "DELETE FROM sections WHERE name = (SELECT max(name) FROM sections WHERE name NOT LIKE "
      "'memo/%')",
      "UPDATE chunks SET bytes = randomblob(length(bytes)) WHERE id = CHUNK",
      "UPDATE chunks SET bytes = x'' WHERE id = CHUNK", "DELETE FROM chunks WHERE id = CHUNK",
      "UPDATE log SET bytes = zeroblob(length(bytes)) WHERE id = 3",
      "UPDATE log SET revision = 1 WHERE id = 2", "UPDATE log SET last = 0 WHERE id = 3",
      "DELETE FROM log WHERE id = 1", "DELETE FROM log WHERE id = 2", "DROP TABLE log",
      "PRAGMA application_id = 1", "PRAGMA user_version = 0");
  CAPTURE(sql);
  std::string damage = sql;
  if (const std::size_t at = damage.find("CHUNK"); at != std::string::npos) {
    damage.replace(at, 5, std::to_string(f.ChunkOfSectionWhere("name NOT LIKE 'memo/%'")));
  }
  f.Execute(damage);
  CHECK(CheckRefusedUntouched(f).starts_with("cannot open graph 'g': its file is damaged ("));
}

TEST_CASE("a file that is empty, cut short or no database is refused") {
  const std::string whole = Stored().folder.Read().at("g.db");
  for (const std::string& bytes :
       {std::string(), whole.substr(0, whole.size() / 2), std::string(5000, 'x')}) {
    Fixture f({}, {}, {{"g.db", bytes}});
    CHECK(Outcome(OrRefuse(f.store->List()).at(0).info) == "storage");
    CheckRefusedUntouched(f);
  }
}

TEST_CASE("a changed byte anywhere gives the right graph or a refusal") {
  const std::string whole = Stored().folder.Read().at("g.db");
  int refused = 0;
  for (std::size_t at = 0, seen = 0; at < whole.size(); ++at) {
    if (whole[at] == 0 || ++seen % 23 != 0) continue;
    CAPTURE(at);
    std::string bytes = whole;
    bytes[at] ^= 0x10;
    Fixture f({}, {}, {{"g.db", bytes}});
    if (const Result<OpenedGraph> opened = f.store->Open("g")) {
      CHECK(Same(opened->engine, f.script.EngineAt(26)));
    } else {
      ++refused;
      CHECK(Outcome(opened) == "storage");
    }
  }
  CHECK(refused > 20);
}

TEST_CASE("a newer format is refused, and its write-ahead log left untouched") {
  const Stored stored;
  SQLite::Database newer(stored.database().native(), SQLite::OPEN_READWRITE);
  newer.exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version = 2");
  Fixture f({}, {}, stored.folder.Read());
  REQUIRE(f.folder.Read().contains("g.db-wal"));
  CHECK(CheckRefusedUntouched(f) ==
        "cannot open graph 'g': it was written by a newer Phasor (format 2; this one reads up to "
        "1); upgrade Phasor");
}

TEST_CASE("damaged memos are rebuilt, once") {
  Stored f;
  const std::uint64_t incarnation = OrRefuse(OrRefuse(f.store->List()).at(0).info).incarnation;
  const int chunk = f.ChunkOfSectionWhere("name LIKE 'memo/%'");
  const std::string damage = GENERATE_COPY(
      std::format("UPDATE chunks SET bytes = randomblob(length(bytes)) WHERE id = {}", chunk),
      std::format("DELETE FROM chunks WHERE id = {}", chunk),
      std::string("UPDATE sections SET size = size + 1 WHERE name LIKE 'memo/%'"));
  f.Execute(damage);

  CHECK_FALSE(f.Reopen().empty());
  CHECK(f.IsAt(26));
  CHECK(IsReady(f.engine, "n19"));
  OrRefuse(f.Commit(1));
  OrRefuse(f.file->Verify());
  CHECK(f.Reopen().empty());
  CHECK(f.IsAt(27));
  CHECK(f.file->info().incarnation == incarnation);
  CHECK(f.file->LastLine(7) == 9U);
}

TEST_CASE("verifying finds damage done after the graph was opened") {
  Fixture f({.padding = 50'000});
  f.Create(20);
  OrRefuse(f.file->Verify());
  std::fstream(f.database()).seekp(std::filesystem::file_size(f.database()) / 2)
      << std::string(40'000, '!');
  CHECK(Outcome(f.file->Verify()) == "storage");
}

}  // namespace phasor::storage
