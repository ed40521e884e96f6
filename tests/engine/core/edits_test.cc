// Batches: what they do, what is refused, and in what words.
#include "engine/load/load.h"
#include "engine/questions/describe.h"
#include "engine/state.h"
#include "tests/engine/support/scenario.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

std::string InputsOf(Scenario& s, std::string_view node) {
  const std::string node_def = DescribeNode(s.engine, node).node_def;
  tf::NodeParts parts;
  tf::SplitNode(node_def, parts);
  return Spaced({parts.inputs.begin(), parts.inputs.end()});
}

std::string Order(const Scenario& s) {
  const std::vector<std::string_view> order = GetOrder(s.engine);
  return Spaced({order.begin(), order.end()});
}

std::string Chain(int length) {
  std::string text = "n0 = Placeholder; input x n0;";
  for (int i = 1; i < length; ++i) text += std::format("n{} = Neg(n{});", i, i - 1);
  return text;
}

TEST_CASE("references may point forward within a batch") {
  Scenario s("output y c; connect ^a c; c = Neg(b); b = Neg(a); a = Const");
  CHECK(Order(s) == "a b c");
  CHECK(InputsOf(s, "c") == "b ^a");
  CHECK(s.engine.revision() == 1);
}

TEST_CASE("inputs connected before and after a put keep their order") {
  Scenario s("a = Const; b = Const; connect a n; n = Sub; connect b n");
  CHECK(InputsOf(s, "n") == "a b");
}

TEST_CASE("connect and disconnect keep data inputs before control inputs") {
  Scenario s("a = Const; b = Const; c = AddN(a, ^b)");
  s.Edit("connect b:1 c; connect a c; connect ^b c; connect ^a c");
  CHECK(InputsOf(s, "c") == "a b:1 a ^b ^a");
  s.Edit("connect b c 1; disconnect a:0 c; disconnect ^b c");
  CHECK(InputsOf(s, "c") == "b ^a");
}

TEST_CASE("a refusal names cause and cure, and changes nothing") {
  Scenario s("alpha = Const; b = Neg(alpha); c = Neg(b); output y c:0");
  const auto [edit, message] = GENERATE(table<std::string, std::string>({
      {"connect c b 0",
       "cycle: the edges b -> c -> b form a cycle; remove one of them (only an edge from a "
       "NextIteration to a Merge may close a loop)"},
      {"d = Neg(alpah)",
       "unknown-node: node 'd' reads 'alpah', but there is no such node; did you mean 'alpha'?"},
      {"remove b",
       "in-use: cannot remove 'b': node 'c' reads it; disconnect or remove that node first, or in "
       "the same line"},
      {"remove c",
       "in-use: cannot remove 'c': the signature's output 'y' names it; retract that entry first, "
       "or in the same line"},
      {"connect b c 2", "bad-edit: 'c' has 1 data inputs, so slot 2 would leave a gap; use 0 to 1"},
      {"d = Add(^b, c)",
       "bad-edit: node 'd' has the data input 'c' after a control input; put control inputs last"},
      {"replacement b:0 c:0",
       "cycle: the replacement 'b:0' needs itself, through the cycle b -> c -> b; its analyzer "
       "could never run, so change its needs or remove one of these edges"},
      {"expect 7",
       "conflict: the graph is at revision 1, not 7; read what has changed, then try again"},
      {"replace b:0",
       "bad-edit: 'b:0' is not a replacement; `phasor plan` lists them, and `declare` adds one"},
      {"d = Neg(b:99999999)", "too-large: the output number in 'b:99999999' is above 16777215"},
  }));
  const std::string before = Exported(s.engine);
  CHECK(s.Try("first = Const n=1; connect ^first alpha; " + edit) == message);
  CHECK(Exported(s.engine) == before);
  CHECK(Order(s) == "alpha b c");
  CHECK(s.engine.revision() == 1);
}

TEST_CASE("only a back edge may close a loop, and only while it is one") {
  Scenario s("a = Const; m = Merge(a, n); b = Neg(m); n = NextIteration(b)");
  CHECK(Order(s) == "a m b n");
  CHECK_THAT(s.Try("n = Identity(b)"), Catch::Matchers::StartsWith("cycle"));
  CHECK_THAT(s.Try("r = Placeholder; replacement r:0 m; connect r b"),
             Catch::Matchers::StartsWith("cycle: the replacement 'r:0' needs itself"));
}

TEST_CASE("splicing into a loop leaves its other members alone") {
  std::string text = "a = Const; n0 = Merge(a, back); back = NextIteration(n999);";
  for (int i = 1; i < 1000; ++i) text += std::format("n{} = Neg(n{});", i, i - 1);
  Scenario s(text);
  const auto touched_by = [&](std::string_view edit) {
    const Batch batch = ToBatch(edit);
    ChangeFeed& feed = s.engine.state().feed;
    const ChangeFeed::Cursor cursor = feed.Follow();
    REQUIRE(s.engine.Apply(batch.bytes()).has_value());
    const std::size_t touched = feed.Since(cursor).value().size();
    REQUIRE(s.engine.CheckInvariants().has_value());
    return touched;
  };
  CHECK(touched_by("p = Abs(n500); q = Abs(p); connect q n501 0") < 10);
  CHECK(touched_by("remove p; remove q; connect n500 n501 0") < 10);
  CHECK(touched_by("connect a n501 0") >= 1000);
}

TEST_CASE("ids are never reused, and survive an overwrite") {
  Scenario s("a = Const");
  const std::uint64_t id = DescribeNode(s.engine, "a").id;
  s.Edit("a = Const n=2");
  CHECK(DescribeNode(s.engine, "a").id == id);
  s.Edit("remove a");
  s.Edit("a = Const");
  CHECK(DescribeNode(s.engine, "a").id > id);
}

TEST_CASE("churn leaves memory flat") {
  Scenario s("hub = Placeholder; input x hub");
  const auto churn = [&](int from, int to) {
    for (int i = from; i < to; ++i) {
      std::string text = std::format("node{0} = Op{0}(hub) n={0}; output out{0} node{0}", i);
      if (i >= 10'050) text += std::format("; retract output out{0}; remove node{0}", i - 50);
      REQUIRE(s.engine.Apply(ToBatch(text).bytes()).has_value());
    }
    s.engine.Propagate();
    return s.engine.bytes();
  };
  const std::size_t early = churn(10'000, 11'000);
  CHECK(churn(11'000, 20'000) == early);
}

TEST_CASE("insertions at one point outlast the gaps between labels") {
  Scenario s("a = Const; z = Neg(a)");
  std::string last = "a";
  for (int i = 0; i < 5000; ++i) {
    // Alternately after and before the latest, which halves the gap each time.
    const std::string text = std::format("n{0} = Neg({1}); side{0} = Neg({1})", i, last);
    REQUIRE(s.engine.Apply(ToBatch(text).bytes()).has_value());
    if (i % 2 == 0) last = std::format("n{}", i);
  }
  CHECK(s.engine.CheckInvariants().has_value());
}

TEST_CASE("a large batch that is refused is undone") {
  Scenario s(Chain(5000));
  const MemorySnapshot before(s.engine);
  std::string text;
  for (int i = 2; i < 5000; ++i) text += std::format("n{0} = Abs(n{1}, ^n0) n={0};", i, i - 2);
  CHECK_THAT(s.Try(text + "connect n4999 n1"), Catch::Matchers::StartsWith("cycle"));
  CHECK((MemorySnapshot(s.engine).sections == before.sections));
}

TEST_CASE("a deep chain needs no recursion") {
  Scenario s(Chain(200'000));
  CHECK(s.Ready("n199999") == "yes");
  CHECK(s.Fingerprint("n199999").size() == 32);
  CHECK_THAT(s.Try("connect n199999 n1"),
             Catch::Matchers::Matches(".* -> \\(199980 more\\) -> .*"));
  s.Edit("retract input x");
  CHECK(s.Ready("n199999") == "unexpected-placeholder");
}

TEST_CASE("a load applies only the difference") {
  Engine engine = LoadNew(ToGraphDef("x = Placeholder; a = Neg(x); b = Neg(a)"), {}).engine;
  const std::string second = ToGraphDef("c = Abs(a); a = Exp(x); x = Placeholder");
  const LoadReport report = Load(engine, second, {});
  CHECK(std::tie(report.added, report.changed, report.removed) == std::tuple(1U, 1U, 1U));
  CHECK(GetSignature(engine).outputs.at(0).name == "c");
  CHECK(Load(engine, second, {}).batch.empty());
  CHECK(engine.revision() == 2);
}

TEST_CASE("a derived signature has the file's order, whatever was loaded before") {
  const std::string second =
      "t = HashTableV2; i1 = InitializeTableV2(t); i2 = InitializeTableV2(t)";
  Engine engine = LoadNew(ToGraphDef("t = HashTableV2; i2 = InitializeTableV2(t)"), {}).engine;
  REQUIRE_NOTHROW(Load(engine, ToGraphDef(second), {}));
  CHECK(Spaced(GetSignature(engine).table_initializers) == "i1 i2");
}

TEST_CASE("a declared signature outlives a load, and keeps its nodes") {
  Scenario s("x = Placeholder; a = Neg(x); input age x; output y a:0");
  REQUIRE_NOTHROW(Load(s.engine, ToGraphDef("x = Placeholder; a = Abs(x); b = Neg(a)"), {}));
  CHECK(s.Ready("@y") == "yes");
  CHECK(Attempt([&] { return Load(s.engine, ToGraphDef("x = Placeholder"), {}); }).error().kind ==
        ErrorKind::kInUse);
}

TEST_CASE("a file of many blocks loads as its edits would, and is refused wherever it is bad") {
  const int nodes = GENERATE(2047, 2048, 2049, 40'000);
  std::string text;
  for (int i = 0; i < nodes; ++i) {
    text += i % 3 == 2 ? std::format("n{} = Add(n{}, n{});", i, i - 2, (i * 7 % nodes) / 3 * 3)
                       : std::format("n{} = Placeholder;", i);
  }
  const std::string file = ToGraphDef(text);
  Engine engine = LoadNew(file, {}).engine;
  OrRefuse(engine.CheckInvariants());
  CHECK((Exported(engine) == Exported(Scenario(text).engine)));
  const std::vector<NamedTensors> inputs = GetSignature(engine).inputs;
  CHECK(std::ssize(inputs) == nodes - nodes / 3);
  CHECK(std::ranges::is_sorted(
      inputs, {}, [](const NamedTensors& input) { return std::stoi(input.name.substr(1)); }));
  Engine logged;
  Engine replayed;
  OrRefuse(replayed.Apply(Load(logged, file, {}).batch));
  CHECK((MemorySnapshot(replayed).sections.at({"vertices", 1}) ==
         MemorySnapshot(logged).sections.at({"vertices", 1})));
  CHECK(Load(engine, file, {}).batch.empty());

  const std::string added = ToGraphDef("z = Const");
  // A node whose name is cut short.
  const std::string bad = "\x0a\x02\x0a\x05";
  const std::array damages = {added + file + bad, added + bad + file, added + added + file};
  for (const std::string& damaged : damages) {
    CHECK(Attempt([&] { return Load(engine, damaged, {}); }).error().kind == ErrorKind::kBadFile);
  }
  CHECK(std::tuple(engine.revision(), engine.node_count()) == std::tuple(1U, 0U + nodes));
}

TEST_CASE("a file with a dangling input or a repeated name is refused") {
  const std::string dangling = ToGraphDef("a = Const; b = Add(a, lost)");
  CHECK(Attempt([&] { return LoadNew(dangling, {}); }).error().kind == ErrorKind::kUnknownNode);
  CHECK(LoadNew(dangling, {.skip_invalid_edges = true}).report.skipped_edges == 1);
  CHECK(Attempt([&] { return LoadNew(ToGraphDef("a = Const; a = Const"), {}); }).error().message ==
        "the file has two nodes named 'a'; rename one");
}

}  // namespace
}  // namespace phasor::testing
