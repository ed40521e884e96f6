#include "engine/diff/diff.h"

#include <format>
#include <optional>

#include "engine/base/threshold.h"
#include "engine/questions/describe.h"
#include "tests/engine/lineage/program.h"
#include "tests/engine/support/random_editor.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

using std::format;

/// As "+added -removed ~changed old>new".
std::string Nodes(const GraphDiff& diff) {
  std::vector<std::string> words;
  words.reserve(diff.added.size());
  for (const std::string& node : diff.added) words.push_back("+" + node);
  for (const std::string& node : diff.removed) words.push_back("-" + node);
  for (const std::string& node : diff.changed) words.push_back("~" + node);
  for (const Rename& rename : diff.renamed) words.push_back(rename.from + ">" + rename.to);
  return Spaced(words);
}

/// As "@out(cause cause) r:0(cause)".
std::string Causes(const GraphDiff& diff) {
  std::vector<std::string> words;
  for (const auto* differences : {&diff.changed_outputs, &diff.changed_analyzers}) {
    for (const Difference& one : *differences) {
      words.push_back(format("{}({})", one.target, Spaced(one.causes)));
    }
  }
  return Spaced(words);
}

GraphDiff Compare(const std::string& before, const std::string& after) {
  const std::string inputs = "x = Placeholder; input x x:0; y = Placeholder; input y y:0;";
  Scenario then(inputs + before);
  Scenario now(inputs + after);
  return Diff(then.engine, now.engine);
}

/// Named as TensorFlow would, by position. Each feature is (column * factor) - mean.
std::string Pipeline(const std::vector<std::pair<char, int>>& features,
                     bool with_analyzers = true) {
  std::string text;
  for (int i = 0; const auto& [column, factor] : features) {
    text += format(
        "in{0} = Placeholder; input {1} in{0}:0; k{0} = Const n={2}; mul{0} = Mul(in{0}, k{0});"
        "mean{0} = Placeholder; replacement mean{0}:0 mul{0}:0 {3}; sub{0} = Sub(mul{0}, mean{0});"
        "output {1} sub{0}:0;",
        i++, column, factor, with_analyzers ? "as mean" : "");
  }
  return text;
}

TEST_CASE("past the limit on causes, each list has the first ten by name") {
  std::string text = "output one sum:0; output two sum:0; sum = AddN(k22";
  std::string constants = "k22 = Const n=22;";
  for (int i = 21; i >= 10; --i) {
    text += format(", k{}", i);
    constants += format("k{0} = Const n={0};", i);
  }
  Scenario then("x = Placeholder;");
  Scenario now(constants + text + ");");
  const GraphDiff diff = Diff(then.engine, now.engine, 13);
  const std::string ten = "k10 k11 k12 k13 k14 k15 k16 k17 k18 k19";
  CHECK(Causes(diff) == format("@one({0} k20 k21 k22) @two({0})", ten));
  CHECK_FALSE(diff.changed_outputs.at(0).more_causes);
  CHECK(diff.changed_outputs.at(1).more_causes);
}

TEST_CASE("only the node that differs is changed, and it is the cause of what lies below") {
  const std::string rest =
      "a = Add(x, k); r = Placeholder; replacement r:0 a:0 as mean; b = Sub(a, r); output out b:0;"
      "c = Neg(y); output other c:0; s = Placeholder; replacement s:0 c:0 as max;";
  const GraphDiff diff = Compare("k = Const n=1;" + rest, "k = Const n=2;" + rest);
  CHECK(Nodes(diff) == "~k");
  CHECK(Causes(diff) == "@out(k) r:0(k)");
  CHECK(Spaced(diff.kept_outputs) == "@other");
  CHECK(Spaced(diff.kept_analyzers) == "s:0");
}

TEST_CASE("diff tells additions, removals, changes and renames apart") {
  const auto [before, after, nodes, causes] = GENERATE(values<std::array<const char*, 4>>({
      {"a = Neg(x)", "b = Neg(x)", "a>b", ""},
      {"a = Neg(x)", "b = Abs(x)", "+b -a", ""},
      {"a = Neg(x)", "a = Abs(x)", "~a", ""},
      {"a = Neg(x)", "a = Neg(y)", "~a", ""},
      {"a = Neg(x)", "b = Neg(y)", "+b -a", ""},
      {"a = Sub(x, y)", "a = Sub(y, x)", "~a", ""},
      {"a = Neg(x)", "a = Neg(x, ^y)", "~a", ""},
      {"a = NoOp(^x, ^y)", "a = NoOp(^y, ^x)", "", ""},
      {"a = Neg(x); b = Abs(x)", "b = Neg(x); a = Abs(x)", "a>b b>a", ""},
      {"a = Neg(x); b = Exp(a); output o b:0", "a = Abs(x); c = Exp(a); output o c:0", "~a b>c",
       "@o(a)"},
      {"a = Neg(x); b = Exp(a); output o b:0", "n = Abs(x); a = Neg(n); b = Exp(a); output o b:0",
       "+n ~a", "@o(n)"},
      {"n = Abs(x); a = Neg(n); output o a:0", "a = Neg(x); output o a:0", "-n ~a", "@o(a)"},
      {"a = Neg(x); b = Exp(a); c = Sin(b); output o c:0",
       "a = Abs(x); b = Exp(a); c = Cos(b); output o c:0", "~a ~c", "@o(a)"},
      {"j = Const n=1; k = Const n=2; a = Add(x, j); b = Add(y, k)",
       "j = Const n=2; k = Const n=1; a = Add(x, j); b = Add(y, k)", "~j ~k", ""},
      {"output p x:0; output q y:0", "output p y:0; output q x:0", "", "@p() @q()"},
      {"v = VariableV2; a = Neg(v); output o a:0", "w = VariableV2; a = Neg(w); output o a:0",
       "v>w", "@o(w)"},
      {"v = VariableV2; digest v:0 one; a = Neg(v); output o a:0",
       "v = VariableV2; digest v:0 two; a = Neg(v); output o a:0", "~v", "@o(v)"},
      {"def f {return a}; c = f(x); output o c:0", "def g {return a}; c = g(x); output o c:0", "",
       ""},
      {"def f {return a}; c = f(x); output o c:0",
       "def f {n = Neg(a) | return n}; c = f(x); output o c:0", "~c", "@o(c)"},
      {"k = Const n=1; r = PlaceholderWithDefault(k); replacement r:0 x:0",
       "k = Const n=2; r = PlaceholderWithDefault(k); replacement r:0 x:0", "", ""},
      {"r = Placeholder; replacement r:0 x:0 as mean",
       "r = Placeholder; replacement r:0 y:0 as mean", "~r", "r:0(r)"},
      {"a = Neg(x); b = Abs(a); output o b:0; replacement a:0 x:0",
       "a = Neg(x); b = Abs(a); output o b:0", "~a", "@o(a)"},
      {"m = Merge(x, n); p = Neg(m); n = NextIteration(p); e = Exit(m); output o e:0",
       "m1 = Merge(x, n1); p = Abs(m1); n1 = NextIteration(p); e1 = Exit(m1); output o e1:0",
       "~p e>e1 m>m1 n>n1", "@o(p)"},
      {"t = HashTableV2; k = Const n=1; i = InitializeTableV2(t, k); initializer i;"
       "f = LookupTableFindV2(t, x); output o f:0",
       "u = HashTableV2; k = Const n=2; j = InitializeTableV2(u, k); initializer j;"
       "g = LookupTableFindV2(u, x); output o g:0",
       "~k f>g i>j t>u", "@o(k)"},
  }));
  CAPTURE(before, after);
  const GraphDiff diff = Compare(before, after);
  CHECK(Nodes(diff) == nodes);
  CHECK(Causes(diff) == causes);
}

TEST_CASE("names that shift when a feature is inserted are renames") {
  const std::string added = "+in1 +k1 +mean1 +mul1 +sub1";
  const std::string shifted = "in1>in2 k1>k2 mean1>mean2 mul1>mul2 sub1>sub2";
  const std::string before = Pipeline({{'a', 2}, {'c', 2}});
  GraphDiff diff = Compare(before, Pipeline({{'a', 2}, {'b', 2}, {'c', 2}}));
  CHECK(Nodes(diff) == added + " " + shifted);
  CHECK(Spaced(diff.kept_analyzers) == "mean0:0 mean2:0");

  SECTION("also if that feature changes too") {
    diff = Compare(before, Pipeline({{'a', 2}, {'b', 2}, {'c', 3}}));
    CHECK(Nodes(diff) == added + " ~k2 " + shifted);
    CHECK(Causes(diff) == "@b(in1 k1) @c(k2) mean1:0(in1 k1) mean2:0(k2)");
  }
  SECTION("though an analyzer that is known only by its name loses its fingerprint") {
    diff = Compare(Pipeline({{'a', 2}, {'c', 2}}, false),
                   Pipeline({{'a', 2}, {'b', 2}, {'c', 2}}, false));
    CHECK(Nodes(diff) == added + " " + shifted);
    CHECK(Causes(diff) == "@b(in1 k1) @c(mean2) mean1:0(in1 k1) mean2:0(mean2)");
  }
}

TEST_CASE("inputs that are renamed with their nodes are renames") {
  const auto graph = [](std::string_view p, std::string_view q) {
    return format(
        "{0} = Placeholder; input {0} {0}:0; j = Const n=1; {0}m = Mul({0}, j);"
        "{1} = Placeholder; input {1} {1}:0; k = Const n=2; {1}m = Mul({1}, k)",
        p, q);
  };
  CHECK(Nodes(Compare(graph("a", "b"), graph("d", "c"))) == "a>d am>dm b>c bm>cm");
}

TEST_CASE("one change in a graph whose names have all shifted is one change") {
  for (std::uint32_t seed = 0; seed < 200; ++seed) {
    Program program(seed);
    Engine before = program.Build();
    const Spelling shifted = {.shift = 1, .reversed = true};
    Engine renamed = program.Build(shifted);
    CAPTURE(seed);
    const GraphDiff same = Diff(before, renamed);
    CAPTURE(Nodes(same));
    REQUIRE(same.added.size() + same.removed.size() + same.changed.size() == 0);
    REQUIRE(same.kept_outputs.size() == Program::kWidth);

    const int place = program.graph().returns.front().op;
    if (place < Program::kWidth) continue;
    program.bodies.back().ops[place].n = 9;
    for (const Spelling spelling : {Spelling(), shifted}) {
      Engine after = program.Build(spelling);
      const GraphDiff diff = Diff(before, after);
      CAPTURE(Nodes(diff));
      CHECK(diff.added.size() + diff.removed.size() == 0);
      CHECK(Spaced(diff.changed) == spelling.Node(place));
      CHECK(Spaced(diff.changed_outputs.at(0).causes) == spelling.Node(place));
      if (spelling.shift == 0) CHECK(diff.renamed.empty());
    }
  }
}

TEST_CASE("a diff accounts for every node, and does not depend on how the graphs came about") {
  for (std::uint32_t seed = 0; seed < 30; ++seed) {
    // With these, the two sides are read on two threads.
    std::optional<LowThresholds> low;
    if (seed % 2 == 0) low.emplace();
    RandomEditor editor(seed, 14);
    Scenario then;
    Scenario now;
    std::vector<std::string> later;
    for (int step = 0; step < 120; ++step) {
      now.Try(later.emplace_back(editor.NextBatch(now.engine)));
      if (!editor.OneIn(6)) continue;
      CAPTURE(seed, step);
      Engine fresh_then = FreshCopy(then.engine);
      Engine fresh_now = FreshCopy(now.engine);
      const GraphDiff diff = Diff(then.engine, now.engine);
      const GraphDiff fresh = Diff(fresh_then, fresh_now);
      REQUIRE(Nodes(diff) + Causes(diff) == Nodes(fresh) + Causes(fresh));
      REQUIRE(then.engine.node_count() + diff.added.size() ==
              now.engine.node_count() + diff.removed.size());
      const GraphDiff none = Diff(now.engine, fresh_now);
      REQUIRE((Nodes(none) + Causes(none)).empty());
      for (const std::string& batch : std::exchange(later, {})) then.Try(batch);
    }
  }
}

TEST_CASE("a diff follows a long chain and a wide fan below a change") {
  constexpr int kSize = 20'000;
  const auto graph = [](int constant, int shift) {
    std::string text = format("n{} = Const n={};", shift, constant);
    for (int i = shift + 1; i <= kSize + shift; ++i) {
      text += format("n{0} = Neg(n{1}); leaf{0} = Abs(n{2});", i, i - 1, shift);
    }
    return text + format("output end n{}:0", kSize + shift);
  };
  const GraphDiff diff = Compare(graph(1, 0), graph(2, 1));
  CHECK(diff.added.size() + diff.removed.size() == 0);
  CHECK(Spaced(diff.changed) == "n1");
  CHECK(Causes(diff) == "@end(n1)");
}

}  // namespace
}  // namespace phasor::testing
