// Round trips, and what keeps the disk bounded.
#include <SQLiteCpp/SQLiteCpp.h>

#include <future>

#include "engine/questions/phases.h"
#include "tests/storage/fixture.h"
#include "tests/support/catch.h"

namespace phasor::storage {
namespace {

namespace fs = std::filesystem;

/// Closes the graph to look, and opens it again.
std::int64_t Query(Fixture& f, const char* sql) {
  f.file.reset();
  const std::int64_t value =
      SQLite::Database(f.database().native(), SQLite::OPEN_READWRITE).execAndGet(sql).getInt64();
  f.Reopen();
  return value;
}

}  // namespace

TEST_CASE("random commits, snapshots and reopenings match an engine that was never stored") {
  const unsigned seed = GENERATE(1U, 2U, 3U);
  CAPTURE(seed);
  std::mt19937 random(seed);
  Fixture f({.nodes = 200, .padding = 500});
  f.Create(random() % 50);
  Engine model = f.script.EngineAt(f.engine.revision());
  std::shared_ptr<CapturedSnapshot> capture;
  for (int step = 0; step < 100; ++step) {
    const std::size_t batches = random() % 10;
    f.script.Advance(model, batches);
    OrRefuse(f.Commit(batches));
    if (random() % 4 == 0) {
      if (capture) OrRefuse(f.file->Write(std::move(capture)));
      capture = OrRefuse(f.file->Capture(f.engine));
    } else if (random() % 5 == 0) {
      capture.reset();
      f.Reopen();
      REQUIRE(Same(f.engine, model));
    }
  }
  OrRefuse(f.file->Verify());
}

TEST_CASE("a batch may span many rows, and end anywhere in one") {
  for (const std::size_t padding : {(1U << 20) - 40, (1U << 20) - 30, 1U << 20, 5U << 20}) {
    Fixture f({.padding = padding});
    f.Create();
    OrRefuse(f.Commit(2));
    OrRefuse(f.Commit(1));
    CHECK(Query(f, "SELECT max(length(bytes)) FROM log") < (1 << 20) + 10);
    CHECK(f.IsAt(3));
  }
}

TEST_CASE("a graph that is written ahead keeps only the chunks that still hold") {
  const Script script = {.nodes = 100, .padding = 60'000};
  Fixture plain(script);
  plain.Create(120);
  Fixture ahead(script);
  ahead.CreateAhead(120);
  CHECK(Query(ahead, "SELECT count(*) FROM chunks") == Query(plain, "SELECT count(*) FROM chunks"));
  const std::int64_t superseded = Query(ahead, "SELECT max(id) - count(*) FROM chunks");
  CHECK((superseded > 0 && superseded < 20));
  CHECK(ahead.IsAt(120));
  OrRefuse(ahead.file->Verify());
}

TEST_CASE("a file that is begun and given up leaves nothing behind") {
  Fixture f({.nodes = 100, .padding = 60'000});
  {
    const auto fresh = OrRefuse(f.store->Begin("g", f.script.EngineAt(100).state().graph));
    CHECK_FALSE(fs::is_empty(f.folder.path()));
  }
  CHECK(fs::is_empty(f.folder.path()));
}

TEST_CASE("graphs are listed whether open or closed") {
  Fixture f;
  f.Create(5);
  OrRefuse(f.Commit(30));
  OrRefuse(f.store->Create("a-b_1", Engine()));
  const GraphInfo open = f.file->info();
  for (int pass = 0; pass < 2; ++pass, f.file.reset()) {
    const std::vector<ListedGraph> graphs = OrRefuse(f.store->List());
    REQUIRE(graphs.size() == 2);
    CHECK(graphs[0].name == "a-b_1");
    CHECK(OrRefuse(graphs[0].info).revision == 0);
    const GraphInfo info = OrRefuse(graphs[1].info);
    CHECK(info.incarnation == open.incarnation);
    CHECK(info.revision == 35);
    CHECK(info.nodes == 20);
    CHECK(info.bytes >= fs::file_size(f.database()));
  }
}

TEST_CASE("a dropped graph gives its disk back, and its name goes to a new incarnation") {
  Fixture f;
  f.Create(5);
  const std::uint64_t first = f.file->info().incarnation;
  CHECK(Outcome(f.store->Create("g", f.engine)) == "graph-exists");
  CHECK(Outcome(f.store->Open("g")) == "storage");
  CHECK(Outcome(f.store->Drop("g")) == "in-use");
  f.file.reset();
  OrRefuse(f.store->Drop("g"));
  CHECK(fs::is_empty(f.folder.path()));
  CHECK(Outcome(f.store->Drop("g")) == "unknown-graph");
  CHECK(Outcome(f.store->Open("g")) == "unknown-graph");
  f.Create(5);
  CHECK(f.file->info().incarnation != first);
}

TEST_CASE("a name is never a path") {
  Fixture f;
  for (const std::string& name : {std::string(), std::string("../g"), std::string("a.b"),
                                  std::string("a\0b", 3), std::string(201, 'g')}) {
    CHECK(Outcome(f.store->Create(name, f.engine)) == "usage");
    CHECK_FALSE(f.store->Contains(name));
  }
  CHECK(Outcome(f.store->Create(std::string(200, 'g'), f.engine)) == "ok");
}

TEST_CASE("files are private, in a folder whose path may be long and odd") {
  Fixture f;
  fs::path folder = f.folder.path();
  for (int i = 0; i < 8; ++i) folder /= std::string(200, 'x') + " é?#%";
  f.store = OrRefuse(Store::At(folder));
  f.Create(3);
  OrRefuse(f.Commit(2));
  f.Reopen();
  CHECK(f.IsAt(5));
  CHECK(fs::status(folder).permissions() == fs::perms::owner_all);
  for (const char* file : {"g.db", "g.db-wal"}) {
    CHECK(fs::status(folder / file).permissions() ==
          (fs::perms::owner_read | fs::perms::owner_write));
  }
}

TEST_CASE("the streams that wrote last are remembered, through snapshots too") {
  Fixture f;
  f.Create();
  std::vector<Origin> origins;
  for (std::uint64_t stream = 1; stream <= kRememberedStreams; ++stream) {
    origins.push_back({stream, 10});
  }
  OrRefuse(f.Commit(1, origins));
  OrRefuse(f.Snapshot());
  OrRefuse(f.Commit(0, {{1, 11}, {~0ULL, 5}}));
  for (int pass = 0; pass < 2; ++pass, f.Reopen()) {
    CHECK(f.file->LastLine(1) == 11U);
    CHECK_FALSE(f.file->LastLine(2));
    CHECK(f.file->LastLine(3) == 10U);
    CHECK(f.file->LastLine(~0ULL) == 5U);
  }
}

TEST_CASE("an engine that is ahead of its log is neither captured nor logged") {
  Fixture f;
  f.Create(3);
  f.script.Advance(f.engine, 1);
  CHECK(Outcome(f.file->Capture(f.engine)) == "storage");
  CHECK(Outcome(f.Commit(1)) == "storage");
  f.Reopen();
  CHECK(f.IsAt(3));
}

TEST_CASE("restoring a snapshot recomputes nothing") {
  Fixture f;
  f.Create();
  OrRefuse(f.Commit(40));
  CHECK(IsReady(f.engine, "n19"));
  CHECK(f.engine.recomputed() > 0);
  OrRefuse(f.Snapshot());
  f.Reopen();
  CHECK(IsReady(f.engine, "n19"));
  CHECK(f.engine.recomputed() == 0);
}

TEST_CASE("a snapshot writes only what changed") {
  Fixture f({.padding = 500'000});
  f.Create(20);
  const Files created = f.folder.Read();
  OrRefuse(f.Snapshot());
  const bool untouched = f.folder.Read() == created;
  CHECK(untouched);

  const std::int64_t chunks = Query(f, "SELECT max(id) FROM chunks");
  f.script = {.nodes = 21};
  OrRefuse(f.Commit(1));
  OrRefuse(f.Snapshot());
  CHECK(Query(f, "SELECT max(id) FROM chunks") - chunks < chunks / 4);
  CHECK(Query(f, "SELECT count(*) FROM log") == 0);
}

TEST_CASE("a snapshot falls due by bytes or by batches, also across a restart") {
  const auto [padding, batches] = GENERATE(std::pair(0U, 1000), std::pair(100'000U, 10));
  Fixture f({.padding = padding}, {.min_log_bytes = 1'000'000, .min_log_batches = 1000});
  f.Create();
  OrRefuse(f.Commit(batches - 1));
  f.Reopen();
  CHECK_FALSE(f.file->SnapshotDue());
  OrRefuse(f.Commit(1));
  CHECK(f.file->SnapshotDue());

  auto abandoned = OrRefuse(f.file->Capture(f.engine));
  CHECK_FALSE(f.file->SnapshotDue());
  CHECK(Outcome(f.file->Capture(f.engine)) == "storage");
  abandoned.reset();
  CHECK(f.file->SnapshotDue());
  OrRefuse(f.Snapshot());
  CHECK_FALSE(f.file->SnapshotDue());
}

TEST_CASE("under churn, with snapshots on another thread, the disk stays flat") {
  Fixture f({.nodes = 100, .padding = 1000}, {.min_log_bytes = 200'000});
  f.Create();
  std::future<Result<void>> writing;
  std::uint64_t largest = 0;
  for (int commit = 0; commit < 600; ++commit) {
    OrRefuse(f.Commit(100));
    // However the threads are scheduled, a snapshot lags by no more than ten commits.
    if (commit % 10 == 0 && writing.valid()) OrRefuse(writing.get());
    if (f.file->SnapshotDue()) {
      if (writing.valid()) OrRefuse(writing.get());
      writing = std::async(std::launch::async, &GraphFile::Write, f.file.get(),
                           OrRefuse(f.file->Capture(f.engine)));
    }
    largest = std::max<std::uint64_t>(largest, fs::file_size(f.database()));
  }
  if (writing.valid()) OrRefuse(writing.get());
  // The edits came to over 60 MB.
  CHECK(largest < 12U << 20);
  CHECK(Query(f, "SELECT count(*) FROM log") < 20);
  CHECK(f.IsAt(60'000));
}

TEST_CASE("the file shrinks when most of it is no longer needed") {
  Fixture f({.nodes = 1, .padding = 100'000}, {.min_log_bytes = 200'000});
  f.Create(1);
  // Overwriting a node with itself fills the log, but not the engine.
  const Group group{std::vector(200, f.script.BatchFor(1)), {}, 201, 1};
  for (const std::string& batch : group.batches) OrRefuse(f.engine.Apply(batch));
  OrRefuse(f.file->Append(group));
  CHECK(f.file->info().bytes > 20'000'000);
  OrRefuse(f.Snapshot());
  CHECK(fs::file_size(f.database()) < 2'000'000);
  OrRefuse(f.file->Verify());
}

}  // namespace phasor::storage
