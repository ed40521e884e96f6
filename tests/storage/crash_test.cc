// Every write and sync in turn is where the power goes, or the disk fails.
#include <functional>
#include <optional>
#include <random>

#include "tests/storage/faulty_disk.h"
#include "tests/storage/fixture.h"
#include "tests/support/catch.h"

namespace phasor::storage {
namespace {

constexpr std::uint64_t kStream = 7;
constexpr Revision kFirstRevision = 3;

struct Scenario {
  Script script;
  /// The number of batches in each group; 0 stands for a snapshot.
  std::vector<std::size_t> steps;
  /// Try every operation, or only some of them.
  int stride;
  void (Fixture::*create)(Revision) = &Fixture::Create;
};

Scenario AnyScenario() {
  // The second has a group of several rows, and a snapshot of several commits.
  return GENERATE(Scenario{{.padding = 100}, {1, 3, 0, 2, 30, 0, 1}, 1},
                  Scenario{{.padding = 300'000}, {1, 4, 0, 1}, 23},
                  Scenario{{.padding = 50'000}, {1}, 1, &Fixture::CreateAhead});
}

struct Progress {
  /// Nothing until the graph's creation is acknowledged.
  std::optional<Revision> acknowledged;
  /// Where the write that is under way leads.
  Revision attempted = kFirstRevision;
};

/// Stops at the first refused write. A failed snapshot refuses none.
std::optional<Error> Play(Fixture& f, const Scenario& scenario, Progress& progress) {
  if (const auto created = Attempt([&] { (f.*scenario.create)(kFirstRevision); }); !created) {
    return created.error();
  }
  progress.acknowledged = kFirstRevision;
  for (const std::size_t batches : scenario.steps) {
    if (batches == 0) {
      const Result<void> written = f.Snapshot();
      if (!written) CHECK(Outcome(written) == "storage");
      continue;
    }
    progress.attempted += batches;
    const Result<void> stored = f.Commit(batches, {{kStream, progress.attempted}});
    if (!stored) return stored.error();
    progress.acknowledged = progress.attempted;
  }
  return std::nullopt;
}

/// The graph must be whole, at the acknowledged revision or the attempted one, and take edits.
void CheckRecovers(Fixture& f, const Progress& progress) {
  if (!f.store->Contains("g")) {
    CHECK_FALSE(progress.acknowledged);
    CHECK(std::filesystem::is_empty(f.folder.path()));
    return;
  }
  f.file.reset();
  const Revision listed = OrRefuse(OrRefuse(f.store->List()).at(0).info).revision;
  CHECK(f.Reopen().empty());
  const Revision revision = f.engine.revision();
  CAPTURE(revision, progress.attempted, progress.acknowledged.value_or(0));
  CHECK((revision == progress.acknowledged || revision == progress.attempted));
  CHECK(listed == revision);
  CHECK(f.file->LastLine(kStream).value_or(kFirstRevision) == revision);
  OrRefuse(f.Commit(1));
  OrRefuse(f.Snapshot());
  OrRefuse(f.file->Verify());
  f.Reopen();
  CHECK(f.IsAt(revision + 1));
}

}  // namespace

TEST_CASE("a crash at any write or sync keeps every acknowledged group, and no part of another") {
  const Scenario scenario = AnyScenario();
  std::minstd_rand random(1);
  const std::vector<std::function<bool()>> crashes = {[] { return false; }, [] { return true; },
                                                      [&] { return random() % 2 == 0; }};
  std::vector<std::pair<Files, Progress>> wrecks;
  {
    FaultyDisk disk;
    Fixture f(scenario.script);
    Progress progress;
    const auto crash = [&] {
      for (const auto& survives : crashes) {
        wrecks.emplace_back(disk.AfterCrash(f.folder.path(), survives), progress);
      }
    };
    int operation = 0;
    disk.fails = [&] {
      if (++operation % scenario.stride == 0) crash();
      return false;
    };
    REQUIRE_FALSE(Play(f, scenario, progress));
    f.file.reset();
    crash();
  }
  REQUIRE(wrecks.size() > 50);
  // Only to spare the real disk the syncs.
  const FaultyDisk disk;
  for (const auto& [files, progress] : wrecks) {
    Fixture f(scenario.script, {}, files);
    CheckRecovers(f, progress);
  }
}

TEST_CASE("a failed write or sync refuses its group, which never comes back") {
  const Scenario scenario = AnyScenario();
  const bool stays_broken = GENERATE(false, true);
  int refusals = 0;
  bool reached = true;
  for (int failing = 1; reached; failing += scenario.stride) {
    CAPTURE(failing, stays_broken, scenario.stride);
    FaultyDisk disk;
    Fixture f(scenario.script);
    int operation = 0;
    disk.fails = [&] { return ++operation == failing || (stays_broken && operation > failing); };
    Progress progress;
    if (const std::optional<Error> error = Play(f, scenario, progress)) {
      ++refusals;
      CHECK(error->kind == ErrorKind::kStorage);
      CHECK(f.store->Contains("g") == progress.acknowledged.has_value());
      if (f.file) CHECK(Outcome(f.Commit(1)) == "storage");
    }
    progress.attempted = progress.acknowledged.value_or(0);
    const Files killed = disk.AfterCrash(f.folder.path(), [] { return true; });
    f.file.reset();
    reached = operation >= failing;
    disk.fails = [] { return false; };
    CheckRecovers(f, progress);

    // A process that is killed takes with it what it knew of a disk that stayed broken.
    if (stays_broken) continue;
    Fixture restarted(scenario.script, {}, killed);
    CheckRecovers(restarted, progress);
  }
  CHECK(refusals > 3);
}

TEST_CASE("a graph opens and answers on a disk that takes no writes") {
  FaultyDisk disk;
  Fixture f;
  f.Create(3);
  OrRefuse(f.Commit(2));
  disk.fails = [] { return true; };
  CHECK(f.Commit(1).error().message ==
        "cannot store an edit to graph 'g': the disk is full; free some space and try again");
  f.Reopen();
  CHECK(f.IsAt(5));

  disk.fails = [] { return false; };
  OrRefuse(f.Commit(1));
  f.Reopen();
  CHECK(f.IsAt(6));
}

TEST_CASE("a failed snapshot is not tried again at once") {
  FaultyDisk disk;
  Fixture f({}, {.min_log_batches = 1000});
  f.Create();
  OrRefuse(f.Commit(1000));
  REQUIRE(f.file->SnapshotDue());
  disk.fails = [] { return true; };
  CHECK(Outcome(f.Snapshot()) == "storage");
  CHECK_FALSE(f.file->SnapshotDue());
  disk.fails = [] { return false; };
  OrRefuse(f.Commit(1000));
  CHECK(f.file->SnapshotDue());
}

}  // namespace phasor::storage
