// The worker's loop: report a result, and fetch the next job.
#include <algorithm>
#include <format>
#include <random>
#include <set>

#include "engine/questions/wait.h"
#include "engine/questions/watcher.h"
#include "tests/engine/core/model.h"
#include "tests/engine/support/scenario.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

constexpr int kAnalyzersPerPhase = 10;

/// Each phase's analyzers read the sum of the phase before. One node reads every result.
class PhaseChain {
 public:
  explicit PhaseChain(int phases) : phases_(phases) {
    std::string text = "x = Placeholder; input x x; c = Const n=0; sum0 = Add(x, c);";
    std::string all;
    for (int phase = 1; phase <= phases; ++phase) {
      std::string results;
      for (int i = 0; i < kAnalyzersPerPhase; ++i) {
        text += std::format("r{0}_{1} = Placeholder; replacement r{0}_{1}:0 sum{2} as kind{1};",
                            phase, i, phase - 1);
        results += std::format("r{}_{},", phase, i);
      }
      text += std::format("sum{} = AddN(sum{}, {});", phase, phase - 1, results);
      all += results;
      sums_.push_back(std::format("sum{}", phase));
    }
    s.Edit(text + std::format("all = AddN({}); output all all:0", all));
  }

  int phases() const { return phases_; }

  /// Unlike Scenario::Edit(), checks no invariants, which would compute what a worker does not.
  void Apply(std::string_view text) { OrRefuse(s.engine.Apply(ToBatch(text).bytes())); }

  void Advance(int phases) {
    for (int i = 0; i < phases; ++i) OrRefuse(s.engine.Apply(PlanAdvance(s.engine).batch.bytes()));
  }

  /// The values computed or read for two phases of single results and one `advance`, with two
  /// watchers and a wait looking after each.
  std::uint64_t Work() {
    Watcher watchers[] = {Watcher({}), Watcher(sums_)};
    TargetWait wait(sums_);
    const auto look = [&] {
      for (Watcher& watcher : watchers) REQUIRE(watcher.Poll(s.engine).has_value());
      REQUIRE_FALSE(wait.Poll(s.engine));
      REQUIRE(GetValue(s.engine, std::format("r{}_0", phases_)) == std::nullopt);
      return GetRunnable(s.engine).jobs.at(0);
    };
    const auto done = [&] { return s.engine.recomputed() + s.engine.memo_hits(); };
    Job job = look();
    const std::uint64_t before = done();
    for (int i = 0; i < 2 * kAnalyzersPerPhase; ++i) {
      Apply(std::format("replace {} = 1 key {}", job.tensor, job.key));
      job = look();
    }
    Advance(1);
    look();
    return done() - before;
  }

  Scenario s;

 private:
  int phases_;
  std::vector<std::string> sums_;
};

/// As a snapshot from before the ledger listed which results a forced one may cover.
void RestartWithoutOlderKeys(Scenario& s) {
  MemorySnapshot snapshot(s.engine);
  REQUIRE(snapshot.sections.erase({"results.older", 1}) == 1);
  s.engine = Engine::Restore(snapshot).value();
}

TEST_CASE("a result costs the same however many phases there are") {
  const auto compare = [](const auto& prepare) {
    PhaseChain small(12);
    PhaseChain large(120);
    prepare(small);
    prepare(large);
    // Not equal, since the analyzers of a phase may stand in another order.
    CHECK(large.Work() < small.Work() * 11 / 10);
    OrRefuse(large.s.engine.CheckInvariants());
  };
  SECTION("from the first") {
    compare([](PhaseChain& chain) { chain.Advance(1); });
  }
  SECTION("midway, after a restart") {
    compare([](PhaseChain& chain) {
      chain.Advance(chain.phases() / 2);
      chain.s.Restart();
    });
  }
  SECTION("near the end") {
    compare([](PhaseChain& chain) { chain.Advance(chain.phases() - 5); });
  }
  SECTION("after an edit has made a finished run stale") {
    compare([](PhaseChain& chain) {
      chain.Advance(chain.phases());
      chain.Apply("c = Const n=1");
    });
  }
  SECTION("after a forced result") {
    compare([](PhaseChain& chain) {
      chain.Apply(std::format("replace r{}_0 force", chain.phases()));
      chain.Advance(1);
    });
  }
  SECTION("beside stored results that may have been forced") {
    compare([](PhaseChain& chain) {
      chain.Advance(2);
      RestartWithoutOlderKeys(chain.s);
      chain.Advance(1);
    });
  }
}

TEST_CASE("a watcher that keeps up never has to look at everything") {
  ChangeFeed feed;
  const ChangeFeed::Cursor abandoned = feed.Follow();
  ChangeFeed::Cursor cursor = abandoned;
  for (std::uint32_t round = 0; round < 300; ++round) {
    for (int i = 0; i < 1000; ++i) feed.Add(VertexId{round});
    const std::span<const VertexId> changed = feed.Since(cursor).value();
    REQUIRE(changed.size() == 1000);
    REQUIRE(changed.front() == VertexId{round});
    cursor = feed.Follow();
  }
  CHECK_FALSE(feed.Since(abandoned).has_value());
}

TEST_CASE("a forced result counts whenever its key comes back") {
  Scenario s(R"(
    c = Const n=0; a = Placeholder; replacement a:0 c; b = Placeholder; replacement b:0 c
    d = Placeholder; replacement d:0 a b)");
  s.Edit("replace a:0 = 1; replace d:0 force");
  CHECK(s.Replaced() == "a:0 d:0");
  SECTION("after an edit is undone") {
    s.Edit("c = Const n=1");
    RestartWithoutOlderKeys(s);
    CHECK(s.Replaced().empty());
    s.Edit("c = Const n=0");
  }
  SECTION("after a reset that did not reach it") {
    s.Edit("retract replacement d:0; reset a:0");
    s.Restart();
    s.Edit("replacement d:0 a b");
    CHECK(s.Replaced().empty());
    s.Edit("replace a:0 = 1");
  }
  CHECK(s.Replaced() == "a:0 d:0");
}

/// Batches for a small pipeline. Most give or take results, and the edits have so few forms that
/// old keys often come back.
class RandomWorker {
 public:
  static constexpr int kAnalyzers = 7;

  explicit RandomWorker(std::uint32_t seed) : random_(seed) {
    for (int i = 0; i < kAnalyzers; ++i) {
      // Some nodes have enough inputs to keep witnesses.
      for (std::string& form : forms_[i]) {
        for (int count = OneIn(3) ? 10 : 1 + Below(2); count > 0; --count) form += Above(i) + ",";
      }
      declarations_[i] = std::format("replacement r{0}:0 {1} as kind{2};", i,
                                     OneIn(3) ? Above(i) : std::format("n{}", i), Below(2));
    }
  }

  std::string Pipeline() const {
    std::string text = "c = Const n=0; stray = Placeholder;";
    for (int i = 0; i < kAnalyzers; ++i) {
      text += std::format("r{0} = Placeholder; n{0} = AddN({1}); {2}", i, forms_[i][0],
                          declarations_[i]);
    }
    return text;
  }

  std::string NextBatch() { return OneIn(4) ? Statement() + "; " + NextBatch() : Statement(); }
  bool OneIn(int n) { return Below(n) == 0; }

 private:
  int Below(int n) { return static_cast<int>(random_() % n); }
  std::string Above(int i) {
    return i == 0 || OneIn(5) ? "c" : std::format("{}{}", OneIn(3) ? "n" : "r", Below(i));
  }

  std::string Statement() {
    const int i = Below(kAnalyzers);
    switch (Below(16)) {
      case 0:
        return std::format("c = Const n={}", Below(2));
      case 1:
        return std::format("n{} = AddN({}{})", i, forms_[i][Below(2)], OneIn(8) ? "stray" : "");
      case 2:
        return OneIn(4) ? std::format("retract replacement r{}:0", i) : declarations_[i];
      case 3:
        return OneIn(8) ? "reset all" : std::format("reset r{}:0", i);
      default:
        return std::format("replace r{}:0 {} {}", i,
                           OneIn(4)   ? ""
                           : OneIn(4) ? "= 2"
                                      : "= 1",
                           OneIn(5) ? "force" : "");
    }
  }

  std::mt19937 random_;
  std::string forms_[kAnalyzers][2];
  std::string declarations_[kAnalyzers];
};

/// The jobs that a client knows of, who applies each line.
void ApplyLine(const std::optional<WatchLine>& line, std::set<std::string>& jobs) {
  if (!line) return;
  for (const auto* list : {&line->gone, &line->blocked, &line->replaced}) {
    for (const std::string& name : *list) jobs.erase(name);
  }
  jobs.insert_range(line->runnable);
}

/// Returns how many replacements are replaced although their needs are not ready.
int CompareJobs(Scenario& s, const Model& model) {
  std::vector<std::string> jobs;
  std::vector<std::string> broken;
  int forced = 0;
  for (const ReplacementEntry& entry : model.replacements) {
    const std::string verdict = model.Verdict(model.WalkNeeds(entry), model.replaced());
    const bool replaced = model.replaced().contains(entry.tensor);
    REQUIRE(s.Ready(entry.tensor) == (replaced ? "yes" : "no"));
    REQUIRE(GetValue(s.engine, entry.tensor).value_or("") == model.ValueOf(entry.tensor));
    forced += replaced && verdict == "no" ? 1 : 0;
    if (!replaced && verdict != "no") (verdict == "yes" ? jobs : broken).push_back(entry.tensor);
  }
  const Runnable runnable = GetRunnable(s.engine);
  REQUIRE(std::ranges::equal(runnable.jobs, jobs, {}, &Job::tensor));
  REQUIRE(std::ranges::equal(runnable.errors, broken, {}, &TargetError::target));
  REQUIRE(runnable.replaced == model.replaced().size());
  REQUIRE(runnable.blocked == model.replacements.size() - runnable.replaced - jobs.size());
  REQUIRE(PlanAdvance(s.engine).replaced == jobs);
  return forced;
}

TEST_CASE("random results, resets and undone edits give the model's answers") {
  const std::vector<std::string> targets = {"n2", "n4", "n5", "n6"};
  int forced = 0;
  for (std::uint32_t seed = 1; seed <= 25; ++seed) {
    RandomWorker worker(seed + Catch::rngSeed() * 25);
    std::string history = worker.Pipeline();
    Scenario s(history);
    Model model;
    REQUIRE(model.Apply(history));
    Watcher watcher({});
    std::set<std::string> watched_jobs;
    TargetWait wait(targets);
    for (int step = 0; step < 150; ++step) {
      const std::string text = worker.NextBatch();
      history += "\n" + text;
      INFO(std::format("seed {}, after\n{}", seed, history));
      REQUIRE(s.engine.Apply(ToBatch(text).bytes()).has_value() == model.Apply(text));
      REQUIRE(s.engine.revision() == model.revision);
      if (worker.OneIn(20)) s.Restart();
      if (worker.OneIn(3)) continue;

      forced += CompareJobs(s, model);
      ApplyLine(watcher.Poll(s.engine), watched_jobs);
      const std::vector<std::string> jobs = PlanAdvance(s.engine).replaced;
      REQUIRE(watched_jobs == std::set(jobs.begin(), jobs.end()));
      const bool ended = wait.Poll(s.engine);
      std::set<std::string> verdicts;
      for (std::size_t i = 0; i < targets.size(); ++i) {
        const std::string verdict = model.Verdict(model.Walk(targets[i]), model.replaced());
        REQUIRE(wait.answers()[i].value_or(false) == (verdict == "yes"));
        verdicts.insert(verdict);
      }
      REQUIRE(ended == (!verdicts.contains("no") || verdicts.contains("unexpected-placeholder")));
      if (ended) wait = TargetWait(targets);
      if (worker.OneIn(10)) OrRefuse(s.engine.CheckInvariants());
    }
  }
  CHECK(forced > 200);
}

}  // namespace
}  // namespace phasor::testing
