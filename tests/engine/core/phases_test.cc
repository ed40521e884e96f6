// Readiness and staleness, and how little they recompute.
#include "engine/questions/phases.h"
#include "engine/load/load.h"
#include "engine/questions/describe.h"
#include "tests/engine/support/scenario.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

/// Two passes over x, and an unrelated one over y.
constexpr std::string_view kNodes = R"(
  x = Placeholder; y = Placeholder; one = Const n=1
  shifted = Add(x, one); mean = Placeholder; centred = Sub(shifted, mean)
  scale = Placeholder; z = Div(centred, scale); top = Placeholder; w = Div(y, top)
)";
constexpr std::string_view kRoles = R"(
  input x x; input y y; output z z:0
  replacement mean:0 shifted as mean; replacement scale:0 centred as max; replacement top:0 y as max
)";

Scenario Pipeline() { return Scenario(std::string(kNodes) + std::string(kRoles)); }

Scenario FinishedPipeline() {
  Scenario s = Pipeline();
  s.Edit("replace mean:0 = 5; replace top:0; replace scale:0 = 2");
  return s;
}

TEST_CASE("phases follow the needs, whatever has been replaced") {
  Scenario s = Pipeline();
  CHECK(s.Runnable() == "mean:0 top:0");
  CHECK(s.Try("replace scale:0") ==
        "not-ready: 'scale:0' is blocked: its needs wait for 'mean:0'; replace that first, or "
        "force it");
  const Why why = ExplainWait(s.engine, "centred");
  CHECK(Spaced(why.waits_for) == "mean:0");
  CHECK(Spaced(why.path) == "mean centred");
  s.Edit("replace mean:0");
  CHECK(s.Runnable() == "scale:0 top:0");
  CHECK(s.Phases() == "mean:0 top:0 | scale:0");
  const Plan plan = GetPlan(s.engine);
  CHECK(Spaced(plan.critical_chain) == "mean:0 scale:0");
  CHECK(Spaced(plan.phases[0].inputs) == "x y");
  CHECK(Spaced(plan.phases[1].inputs) == "x");
}

TEST_CASE("an edit makes exactly the affected replacements stale, and undoing it restores them") {
  Scenario s = FinishedPipeline();
  s.Edit("shifted = Sub(x, one)");
  CHECK(s.Replaced() == "top:0");
  CHECK(Spaced(ExplainWait(s.engine, "@z").stale) == "mean:0 scale:0");
  s.Restart();
  s.Edit("shifted = Add(x, one)");
  CHECK(s.Replaced() == "mean:0 scale:0 top:0");
  CHECK(GetValue(s.engine, "scale:0") == "2");
}

TEST_CASE("another value makes those downstream stale; the same value, or none, changes nothing") {
  Scenario s = FinishedPipeline();
  s.Edit("replace mean:0 = 5; replace mean:0");
  CHECK(s.engine.revision() == 2);
  s.Edit("replace mean:0 = 6");
  CHECK(s.Replaced() == "mean:0 top:0");
  s.Edit("replace mean:0 = 5");
  CHECK(s.Replaced() == "mean:0 scale:0 top:0");
  s.Edit("reset mean:0");
  CHECK(s.Replaced() == "top:0");
  CHECK(ExplainWait(s.engine, "@z").stale.empty());
}

TEST_CASE("a reset also forgets what was kept for undo") {
  Scenario s = FinishedPipeline();
  s.Edit("shifted = Sub(x, one)");
  s.Restart();
  s.Edit("reset mean:0");
  s.Edit("shifted = Add(x, one); replace mean:0 = 5");
  CHECK(s.Replaced() == "mean:0 top:0");
}

TEST_CASE("text in a private attribute counts, unless it is a name") {
  Scenario s = FinishedPipeline();
  s.Edit(R"(shifted = Add(x, one) _class="loc:@x")");
  CHECK(s.Replaced() == "mean:0 scale:0 top:0");
  s.Edit(R"(shifted = Add(x, one) _mode="fast")");
  CHECK(s.Replaced() == "top:0");
}

TEST_CASE("a result for a job whose key has changed is refused") {
  Scenario s = Pipeline();
  const std::string report = "replace mean:0 key " + GetRunnable(s.engine).jobs.at(0).key;
  s.Edit("one = Const n=2");
  CHECK_THAT(s.Try(report), Catch::Matchers::StartsWith("conflict"));
  s.Edit("one = Const n=1");
  CHECK(s.Try(report).empty());
}

TEST_CASE("loading renamed nodes makes nothing stale") {
  Scenario s = FinishedPipeline();
  const Scenario renamed(R"(
    a = Placeholder; b = Placeholder; c = Const n=1; d = Add(a, c); e = Placeholder; f = Sub(d, e)
    g = Placeholder; top = Placeholder; h = Neg(b); input x a; input y b
    replacement g:0 f as max; replacement e:0 d as mean; replacement top:0 h as max)");
  const LoadReport report =
      Load(s.engine, Exported(renamed.engine), {.signature = GetSignature(renamed.engine)});
  CHECK(Spaced(report.stale) == "top:0");
  CHECK(s.Replaced() == "g:0 e:0");
}

TEST_CASE("what is remembered for undo is bounded, and never what is in use") {
  Scenario s = FinishedPipeline();
  const auto churn = [&](int from, int to) {
    for (int i = from; i < to; ++i) {
      const Batch batch = ToBatch(std::format("one = Const n={}; replace mean:0", i));
      REQUIRE(s.engine.Apply(batch.bytes()).has_value());
    }
  };
  churn(2, 20'000);
  CHECK(s.engine.bytes() < 9000 * 128);
  s.Edit("one = Const n=19000");
  CHECK(s.Replaced() == "mean:0 top:0");
  s.Edit("one = Const n=1");
  CHECK(s.Replaced() == "top:0");
}

TEST_CASE("a loop is ready again once what blocked it is replaced") {
  Scenario s(R"(
    x = Const; r = Placeholder; replacement r:0
    m = Merge(x, n); body = Mul(m, r); n = NextIteration(body); exit = Exit(m))");
  CHECK(s.Ready("exit") == "no");
  s.Edit("replace r:0");
  CHECK(s.Ready("exit") == "yes");
  s.Edit("reset all");
  CHECK(s.Ready("exit") == "no");
  s.Edit("connect x body 1");
  CHECK(s.Ready("exit") == "yes");
}

TEST_CASE("an edit inside a loop recomputes the loop only if that changes what it waits for") {
  std::string text = R"(
    a = Const; r = Placeholder; replacement r:0; n0 = Merge(a, back); back = NextIteration(n999)
    exit = Exit(n0);)";
  for (int i = 1; i < 1000; ++i) text += std::format("n{} = Mul(n{}, a);", i, i - 1);
  Scenario s(text);
  const auto work_of = [&](std::string_view edit) {
    s.Recomputed();
    s.Edit(edit);
    return s.Recomputed();
  };
  CHECK(work_of("connect r n300 1") >= 1000);
  CHECK(s.Ready("exit") == "no");
  CHECK(work_of("p = Abs(n500); connect p n501 0") < 10);
  CHECK(s.Ready("p") == "no");
  CHECK(work_of("connect r n700 1") < 10);
  CHECK(work_of("connect a n700 1") < 10);
  CHECK(s.Ready("exit") == "no");
  CHECK(work_of("connect a n300 1") >= 1000);
  CHECK(s.Ready("p") == "yes");
}

TEST_CASE("a node that joins a loop when the order is sorted afresh brings its findings in") {
  constexpr int kChains = 20;
  std::string text = R"(
    a = Const; m = Merge(a, back); body = Neg(m); back = NextIteration(body)
    stray = Placeholder; joiner = Add(m, stray);)";
  std::string edit;
  for (int chain = 0; chain < kChains; ++chain) {
    text += std::format("c{}_0 = Const;", chain);
    for (int i = 1; i < 100; ++i) {
      const std::string input = std::format("c{}_{}", chain, i - 1);
      text += std::format("c{0}_{1} = AddN({2}, {2}, {2}, {2});", chain, i, input);
    }
    // Each of these moves a whole chain, which soon costs more than sorting everything.
    if (chain > 0) edit += std::format("connect c{}_99 c{}_0;", chain - 1, chain);
  }
  Scenario s(text);
  CHECK(s.Ready("m") == "yes");
  s.Edit(edit + "connect ^joiner body");
  CHECK(s.Ready("m") == "unexpected-placeholder");
}

TEST_CASE("resetting many replacements is the same as resetting each") {
  Scenario s = FinishedPipeline();
  s.Edit("reset scale:0; reset top:0; reset scale:0; replace top:0");
  CHECK(s.Replaced() == "mean:0 top:0");
  s.Edit("reset top:0; reset mean:0");
  CHECK(s.Replaced().empty());
}

TEST_CASE("an initializer waits for a replacement that lies above an input") {
  Scenario s(R"(
    r = Placeholder; replacement r:0; fed = Neg(r); input x fed; function_graph
    t = HashTableV2; init = InitializeTableV2(t, fed); initializer init
    size = LookupTableSizeV2(t); late = Placeholder; replacement late:0 size)");
  CHECK_THAT(s.Try("replace late:0"), Catch::Matchers::StartsWith("not-ready"));
  CHECK(s.Try("replace r:0; replace late:0").empty());
}

TEST_CASE("errors name the culprit, its function and the path") {
  Scenario s(R"(
    def inner {p = Placeholder | return p}; def outer {c = PartitionedCall(a) f=@inner | return c}
    x = Placeholder; input x x; call = PartitionedCall(x) f=@outer; y = Neg(call)
    t = HashTableV2; init = InitializeTableV2(t, x); find = LookupTableFindV2(t, x))");
  CHECK(
      Attempt([&] { return IsReady(s.engine, "y"); }).error().message ==
      "nothing feeds the placeholder 'p' in function 'inner' (path: inner() -> outer() -> call -> "
      "y); make it an argument of the function");
  CHECK(Attempt([&] { return IsReady(s.engine, "find"); }).error().message ==
        "nothing initializes the table 't' (path: t -> find); list its initializer in "
        "table_initializers");
  s.Edit("initializer init");
  CHECK(s.Phases() == "initializer-needs-placeholder");
  CHECK(Attempt([&] { return IsReady(s.engine, "find"); }).error().message ==
        "the table initializer 'init' reads the placeholder 'x' (path: x -> init -> t -> find); "
        "compute what fills a table from constants and replacements only");
  CHECK(Attempt([&] { return IsReady(s.engine, "y:3"); }).error().message ==
        "there is no tensor 'y:3': its Neg has 1 output; they are numbered from 0");
}

TEST_CASE("an edit recomputes what it changes") {
  std::string text = "def f {p = Neg(a) | return p}; n0 = Placeholder; input x n0;";
  for (int i = 1; i < 5000; ++i) text += std::format("n{} = Neg(n{});", i, i - 1);
  Scenario s(text + "call = PartitionedCall(n0) f=@f; r = Placeholder; replacement r:0 n10");
  s.Recomputed();

  SECTION("a splice stops at the next node") {
    s.Edit("new = Neg(n2000); connect new n2001 0");
    CHECK(s.Recomputed() == 2);
  }
  SECTION("a blocked edge reaches only what lies below it") {
    s.Edit("connect r n4990");
    CHECK(s.Recomputed() == 10);
  }
  SECTION("a function reaches only its callers") {
    s.Edit("def f {p = Placeholder | return p}");
    CHECK(s.Recomputed() == 2);
  }
  SECTION("fingerprints wait until they are asked for, and stop where they come out the same") {
    s.Fingerprint("n4999");
    s.Recomputed();
    s.Edit("n100 = Abs(n99)");
    CHECK(s.Recomputed() == 1);
    s.Edit("n100 = Neg(n99)");
    s.Fingerprint("n4999");
    CHECK(s.Recomputed() == 2);
  }
  SECTION("a restart recomputes nothing") {
    s.Edit("replace r:0");
    const auto ask = [&] { return s.Phases() + s.Replaced() + s.Fingerprint("n4999"); };
    const std::string before = ask();
    s.Restart();
    CHECK(ask() == before);
    CHECK(s.Recomputed() == 0);
  }
}

TEST_CASE("memos of another version are computed again, and wrong ones are found") {
  Scenario s = FinishedPipeline();
  MemorySnapshot snapshot(s.engine);
  SECTION("another version") {
    std::erase_if(snapshot.sections,
                  [](const auto& s) { return s.first.first.starts_with("memo/"); });
    s.engine = Engine::Restore(snapshot).value();
    CHECK(s.Replaced() == "mean:0 scale:0 top:0");
    CHECK(s.Recomputed() > 0);
  }
  SECTION("wrong") {
    std::ranges::fill(snapshot.sections.at({"memo/readiness", 2}), std::byte{1});
    s.engine = Engine::Restore(snapshot).value();
    CHECK(s.engine.CheckInvariants().error().kind == ErrorKind::kStorage);
    CHECK(s.Ready("@z") == "yes");
  }
}

}  // namespace
}  // namespace phasor::testing
