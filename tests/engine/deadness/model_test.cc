#include <algorithm>
#include <atomic>

#include "engine/questions/describe.h"
#include "tests/engine/deadness/answers.h"
#include "tests/engine/deadness/simulation.h"
#include "tests/engine/support/random_editor.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

std::string Text(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  return text;
}

Names Reported(Engine& engine) {
  const Mismatches found = GetMismatches(engine);
  return {found.nodes.begin(), found.nodes.end()};
}

std::string EveryAnswer(Engine& engine) {
  std::string answers = Mismatched(engine);
  if (!Attempt([&] { return GetMismatches(engine); })) return answers;
  const std::vector<std::string_view> order = GetOrder(engine);
  std::vector<std::string> cluster;
  for (const std::string& node : Names(order.begin(), order.end())) {
    answers += std::format("\n{}: {}", node, Predicate(engine, node + ":0"));
    if (cluster.size() < 3) cluster.push_back(node);
  }
  for (const std::string& node : Reported(engine)) answers += '\n' + Explained(engine, node);
  return answers + '\n' + Verdict(engine, cluster);
}

void CompareWithFreshEngine(Scenario& s) {
  Engine fresh = FreshCopy(s.engine);
  REQUIRE(EveryAnswer(s.engine) == EveryAnswer(fresh));
}

/// `length` conditionals in a row, each merged again.
std::string Conditionals(int length) {
  std::string text = "m0 = Placeholder;";
  for (int i = 1; i <= length; ++i) {
    text += std::format(
        "p{0} = Less(m{1}); s{0} = Switch(m{1}, p{0}); t{0} = Neg(s{0}:1); m{0} = Merge(s{0}, "
        "t{0});",
        i, i - 1);
  }
  return text;
}

TEST_CASE("without loops, exactly the real mismatches are reported") {
  for (std::uint32_t seed = 0; seed < 120; ++seed) {
    std::mt19937 random(seed);
    const std::string graph = Text(RandomBranches(random));
    CAPTURE(seed, graph);
    Scenario s(graph);
    REQUIRE(Reported(s.engine) == MismatchesInEveryRun(graph));
  }
}

TEST_CASE("with loops, no mismatch that a run shows is missed, and few others are reported") {
  std::size_t shown = 0;
  std::size_t reported = 0;
  for (std::uint32_t seed = 0; seed < 80; ++seed) {
    std::mt19937 random(seed);
    const std::string graph = Text(RandomLoops(random));
    CAPTURE(seed, graph);
    Scenario s(graph);
    const Names ours = Reported(s.engine);
    const Names real = MismatchesInRandomRuns(graph, 12);
    CAPTURE(ours, real);
    REQUIRE(std::ranges::includes(ours, real));
    shown += real.size();
    reported += ours.size();
  }
  CHECK(2 * shown > reported);
}

TEST_CASE("rewiring control flow gives the answers of a fresh engine") {
  for (std::uint32_t seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    const std::vector<std::string> lines =
        seed % 3 == 0 ? RandomBranches(random) : RandomLoops(random);
    const auto name = [&](std::size_t i) { return lines[i].substr(0, lines[i].find(' ')); };
    Scenario s(Text(lines));
    for (int step = 0; step < 20; ++step) {
      const std::size_t reader = 1 + random() % (lines.size() - 1);
      const std::size_t source = reader - 1 - random() % std::min<std::size_t>(reader, 6);
      const std::string edit =
          std::format("connect {} {} {}", name(source), name(reader), random() % 2);
      CAPTURE(seed, step, edit);
      s.Try(edit);
      if (random() % 5 == 0) s.Restart();
      CompareWithFreshEngine(s);
      if (!Attempt([&] { return GetMismatches(s.engine); })) s.Edit(lines[reader]);
    }
  }
}

TEST_CASE("edits of every sort give the answers of a fresh engine") {
  for (std::uint32_t seed = 0; seed < 12; ++seed) {
    RandomEditor editor(seed, 24);
    Scenario s;
    for (int step = 0; step < 120; ++step) {
      const std::string batch = editor.NextBatch(s.engine);
      CAPTURE(seed, step, batch);
      s.Try(batch);
      if (editor.OneIn(15)) s.Restart();
      if (editor.OneIn(2)) CompareWithFreshEngine(s);
    }
  }
}

TEST_CASE("an edit recomputes only the nodes whose inputs changed") {
  Scenario s(Conditionals(200));
  const auto work = [&](std::string_view expected) {
    s.Recomputed();
    CHECK(Mismatched(s.engine) == expected);
    return s.Recomputed();
  };
  CHECK(work("") == 801);
  CHECK(work("") == 0);
  s.Edit("t1 = Abs(s1:1)");
  CHECK(work("") == 1);
  s.Edit("t1 = Add(s1:1, m0)");
  CHECK(work("t1") == 2);
  s.Edit("s2 = Switch(m1, p1)");
  CHECK(work("t1") == 3);
  s.Restart();
  CHECK(work("t1") == 0);
}

TEST_CASE("a damaged section is computed again") {
  Scenario s(Conditionals(3) + "bad = Add(t2, m0);" + WhileLoop("w", "t3"));
  const std::string answers = EveryAnswer(s.engine);
  const MemorySnapshot whole(s.engine);
  for (const auto& [section, bytes] : whole.sections) {
    if (!section.first.starts_with("memo/deadness")) continue;
    MemorySnapshot damaged = whole;
    damaged.sections.erase(section);
    Engine restored = OrRefuse(Engine::Restore(damaged));
    CHECK(EveryAnswer(restored) == answers);
  }
}

TEST_CASE("a cancelled question can be asked again") {
  Scenario s(Conditionals(3));
  CHECK(Mismatched(s.engine).empty());
  s.Edit("bad = Add(t2, m0)");
  std::atomic<bool> cancel = true;
  s.engine.SetCancelFlag(&cancel);
  CHECK_THROWS_AS(GetMismatches(s.engine), Cancelled);
  cancel = false;
  CHECK(Mismatched(s.engine) == "bad");
}

TEST_CASE("formulas that edits leave behind are collected") {
  Scenario s("x = Placeholder; p0 = Placeholder; s = Switch(x, p0); sum = Add(s, x)");
  std::size_t early = 0;
  std::size_t late = 0;
  for (int i = 1; i <= 12'000; ++i) {
    const Batch batch =
        ToBatch(std::format("p{0} = Placeholder; connect p{0} s 1; remove p{1}", i, i - 1));
    OrRefuse(s.engine.Apply(batch.bytes()));
    if (Predicate(s.engine, "sum") != std::format("!p{}", i)) FAIL("wrong after edit " << i);
    std::size_t& peak = i <= 3'000 ? early : late;
    peak = std::max(peak, s.engine.bytes());
  }
  CHECK(late < early + early / 4);
}

TEST_CASE("past the budget nothing is missed, and predicates stay short") {
  // The pairs lie far apart in the order of atoms, which makes the diagram of their OR huge.
  std::string text = "x = Placeholder; any = Merge;";
  for (int i = 0; i < 40; ++i) {
    text += std::format(
        "p{0} = Placeholder; q{1} = Placeholder; P{0} = Switch(x, p{0});"
        "b{0} = Switch(P{0}:1, q{1}); connect b{0}:1 any;",
        i, 100 + i);
  }
  Scenario s(text + "real = Add(any, x); copy = Neg(any); same = Add(any, copy)");
  const Names reported = Reported(s.engine);
  CHECK(reported.contains("real"));
  CHECK(!reported.contains("same"));
  CHECK(!GetMismatches(s.engine).exact);
  CHECK(Predicate(s.engine, "any").size() < 300);
  Engine fresh = FreshCopy(s.engine);
  CHECK(Explained(s.engine, "real") == Explained(fresh, "real"));
}

TEST_CASE("conditionals nested past the budget still merge exactly") {
  constexpr int kDepth = 3000;
  std::string text = "t0 = Placeholder;";
  for (int i = 1; i <= kDepth; ++i) {
    text += std::format(
        "p{0} = Less(t{1}); s{0} = Switch(t{1}, p{0}); t{0} = Neg(s{0}:1); m{0} = Merge(s{0}, "
        "m{2});",
        i, i - 1, i + 1);
  }
  Scenario s(text + std::format("m{} = Neg(t{}); sum = Add(m1, t0)", kDepth + 1, kDepth));
  CHECK(Mismatched(s.engine).empty());
  CHECK(Predicate(s.engine, "t900").starts_with("p1 & p2 & "));
  CHECK(Predicate(s.engine, "t3000").size() < 300);
}

}  // namespace
}  // namespace phasor::testing
