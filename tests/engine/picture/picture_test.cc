// What pictures show, and that they stay small.
#include "engine/picture/picture.h"

#include <format>
#include <map>
#include <set>

#include "engine/picture/dot.h"
#include "engine/picture/inspect.h"
#include "engine/picture/search.h"
#include "engine/questions/describe.h"
#include "engine/questions/phases.h"
#include "tests/engine/picture/describe.h"
#include "tests/engine/support/random_editor.h"
#include "tests/engine/support/scenario.h"
#include "tests/support/catch.h"

namespace phasor::picture {
namespace {

using testing::Scenario;
using testing::Spaced;

/// Two passes over x, and one over y that has two results and fills a table.
constexpr std::string_view kPipeline = R"(
  x = Placeholder; y = Placeholder; spare = Placeholder; clean = Abs(x); mean = Placeholder
  centred = Sub(clean, mean); scale = Placeholder; z = Div(centred, scale)
  keys = Placeholder; ids = Placeholder; table = HashTableV2
  init = LookupTableImportV2(table, keys, ids); w = LookupTableFindV2(table, y)
  input x x; input y y; input spare spare; output w w:0; output z z:0; initializer init
  replacement mean:0 clean as mean; replacement scale:0 centred as max
  replacement keys:0 y as vocabulary[0]; replacement ids:0 y as vocabulary[1]
)";

TEST_CASE("phases show analyzers under their features, with the critical chain first") {
  Scenario s(kPipeline);
  const Picture picture = DrawPhases(s.engine, {.boxes = 100});
  CHECK(Boxes(picture) ==
        "@w=waiting @z=waiting keys:0=runnable mean:0=runnable* scale:0=blocked* spare:0=ready "
        "x:0=ready y:0=ready");
  CHECK(Arrows(picture) == "keys:0>@w mean:0>scale:0* scale:0>@z x:0>mean:0 y:0>keys:0");
  CHECK(picture.boxes.front().target == "@z");
  CHECK(picture.boxes.back().subtitle == "unused");
  const Box& vocabulary =
      *std::ranges::find(picture.boxes, std::string_view("keys:0"), &Box::target);
  CHECK(Spaced({vocabulary.title, vocabulary.subtitle}) == "y vocabulary");
  CHECK(vocabulary.results.count == 2);
  CHECK(picture.columns.at(1).states[static_cast<int>(State::kRunnable)] == 3);
}

TEST_CASE("control edges do not tie the lanes of a TF2 trace together") {
  Scenario s(R"(
    x = Placeholder; y = Placeholder; v/a/size = Const; v/a/file = Const; look = Add(y, v/a/size)
    done = NoOp(^look); out = Identity(x, ^done); late = Placeholder
    input x x; input y y; output out out:0; replacement v/a/size:0 y; replacement v/a/file:0 y
  )");
  const Picture picture = DrawPhases(s.engine, {.boxes = 100});
  CHECK(Arrows(picture) == "x:0>@out y:0>v/a/size:0");
  CHECK(Boxes(picture) == "@out=waiting v/a/size:0=runnable x:0=ready y:0=ready");
  CHECK(std::ranges::find(picture.boxes, Role::kAnalyzer, &Box::role)->subtitle == "v/a");
  s.Edit("replacement late:0 out");
  CHECK_THAT(Arrows(DrawPhases(s.engine, {.boxes = 100})),
             Catch::Matchers::StartsWith("v/a/size:0>late:0*"));
  s.Edit("done = Const(^look)");
  CHECK_THAT(Arrows(DrawPhases(s.engine, {.boxes = 100})),
             Catch::Matchers::StartsWith("v/a/size:0>@out"));
}

TEST_CASE("phases can be narrowed to a state or a target") {
  Scenario s(kPipeline);
  s.Edit("replace mean:0; replace scale:0; replace keys:0 ids:0");
  s.Edit("clean = Neg(x)");
  CHECK(Boxes(DrawPhases(s.engine, {.boxes = 100, .only = "stale"})) ==
        "@z=waiting mean:0=stale-runnable* scale:0=stale-blocked* x:0=ready");
  const std::string lane = "@w=ready keys:0=replaced y:0=ready";
  CHECK(Boxes(DrawPhases(s.engine, {.boxes = 100, .only = "replaced"})) == lane);
  CHECK(Boxes(DrawPhases(s.engine, {.boxes = 100, .about = "y"})) == lane);
  CHECK(Boxes(DrawPhases(s.engine, {.boxes = 100, .about = "@w"})) == lane);
  CHECK(Attempt([&] { return DrawPhases(s.engine, {.about = "@v"}); }).error().kind ==
        ErrorKind::kUnknownNode);
}

TEST_CASE("pages of lanes cover a wide pipeline, even one with a single output") {
  Scenario s(Repeated(400,
                      "x{0} = Placeholder; m{0} = Placeholder; input x{0} x{0}; "
                      "replacement m{0}:0 x{0} as mean") +
             "s0 = Const\n" + Repeated(400, "s{0} = Add(s{1}, m{0})") + "output sum s400:0");
  std::set<std::string> seen;
  for (Picture page = {.page = {.count = 1}}; page.page.next < page.page.count;) {
    page = DrawPhases(s.engine, {.lane = page.page.next, .boxes = 60});
    REQUIRE(page.boxes.size() <= 180);
    for (const Box& box : page.boxes) seen.insert(box.target);
  }
  CHECK(seen.size() == 801);
  const Error refusal =
      Attempt([&] { return DrawDot(s.engine, {.around = {"s400"}, .depth = 1000}); }).error();
  CHECK(refusal.kind == ErrorKind::kTooLarge);
  CHECK_THAT(refusal.message, Catch::Matchers::Matches(".*--depth.*--why.*"));
}

TEST_CASE("an analyzer of very many features is drawn with the first, and counts the rest") {
  Scenario s("s0 = Const\n" +
             Repeated(300, "x{0} = Placeholder; input x{0} x{0}; s{0} = Add(s{1}, x{0})") +
             "m = Placeholder; replacement m:0 s300:0 as mean; all = Add(s300, m);"
             "n = Placeholder; replacement n:0 all:0 as max");
  const Picture picture = DrawPhases(s.engine, {.boxes = 1});
  CHECK(Titles(picture) == "x1, x2 +298:0 x1, x2 +298:0");
  CHECK(Arrows(picture) == "m:0>n:0*");
  CHECK(picture.boxes.at(0).hidden == 300);
}

TEST_CASE("a slice follows needs and initializers as well as edges") {
  Scenario s(kPipeline);
  CHECK(Arrows(DrawSlice(s.engine, {.why = "@w", .boxes = 100})) ==
        "init>table* keys:0>init* table>w*");
  CHECK(Arrows(DrawSlice(s.engine, {.why = "scale:0", .boxes = 100})) ==
        "centred>scale:0* mean:0>centred*");
  CHECK(Arrows(DrawSlice(s.engine, {.why = "z", .boxes = 100})) ==
        "centred>scale:0* centred>z mean:0>centred* scale:0>z*");
  const Picture around = DrawSlice(s.engine, {.around = {"mean"}, .boxes = 100, .fan = 9});
  CHECK(Boxes(around) == "centred=waiting clean=ready mean:0=runnable*");
  CHECK(std::ranges::find(around.boxes, std::string_view("centred"), &Box::target)->hidden == 2);
}

TEST_CASE("a long path loses its middle, and a hub most of its readers") {
  Scenario s("n0 = Placeholder; replacement n0:0; hub = Const\n" +
             Repeated(500, "n{0} = Add(n{1}, hub)"));
  const Picture why = DrawSlice(s.engine, {.why = "n500", .boxes = 100});
  CHECK(why.boxes.size() == 60);
  CHECK(std::ranges::find(why.arrows, Line::kGap, &Arrow::line)->edges == 442);
  const Details details = Inspect(s.engine, "n500");
  CHECK(details.path.size() + details.skipped == 501);

  const Picture hub = DrawSlice(s.engine, {.around = {"hub"}, .boxes = 100, .fan = 3});
  CHECK(Boxes(hub) == "hub=ready* n1=waiting n2=waiting n3=waiting");
  CHECK(hub.boxes[0].hidden == 497);
  CHECK_FALSE(hub.complete);
}

TEST_CASE("scopes fold numbered names only when there are too many") {
  const std::string_view layer = "layer_{0}/w = Const; layer_{0}/act/out = Mul(in, layer_{0}/w)";
  Scenario few("in = Const\n" + Repeated(2, layer));
  CHECK(Titles(DrawScope(few.engine, "/")) == "in:1 layer_1:2 layer_2:2");

  Scenario many("in = Const; layer_1x/w = Const\n" + Repeated(50, layer));
  const Picture top = DrawScope(many.engine, "");
  CHECK(Titles(top) == "in:1 layer_1x:1 layer_*:100");
  CHECK(top.arrows.at(0).edges == 50);
  CHECK(Titles(DrawScope(many.engine, top.boxes[2].scope)) == "w:50 act:50");
  CHECK(Titles(DrawScope(many.engine, "layer_1")) == "w:1 act:1");
  CHECK(Attempt([&] { return DrawScope(many.engine, "layer"); }).error().kind ==
        ErrorKind::kUnknownNode);

  std::string unlike;
  for (int i = 1; i <= 100; ++i) unlike += std::string(i, 'a') + " = Const\n";
  Scenario flat(unlike);
  CHECK(DrawScope(flat.engine, "").boxes.back().title == "61 other names");
}

TEST_CASE("a folded scope holds just what its box counted") {
  Scenario s(
      "t/w = Const; t_1_2/w = Const; t3/w = Const; t4_1/w = Const; u1/w = Const; u2/w = Const\n" +
      Repeated(30, "t_{0}/w = Const"));
  const Picture top = DrawScope(s.engine, "");
  CHECK(Titles(top) == "t_*:32 t*_*:2 u*:2");
  for (const Box& box : top.boxes) {
    CHECK(DrawScope(s.engine, box.scope).boxes.at(0).nodes == box.nodes);
  }
}

TEST_CASE("an error that the signature never meets is only outside it") {
  Scenario s(R"(
    x = Placeholder; y = Abs(x); file = Placeholder; save/a = Abs(file); save/b = Const
    input x x; output y y:0
  )");
  CHECK(Boxes(DrawWhole(s.engine, 10)) ==
        "file=outside save/a=outside save/b=ready x=ready y=ready");
  const Picture top = DrawScope(s.engine, "");
  CHECK(Boxes(top) == "file=outside save/a=ready x=ready y=ready");
  CHECK(top.boxes.front().role == Role::kInput);
  s.Edit("y = Add(x, file)");
  CHECK(Boxes(DrawWhole(s.engine, 10)) == "file=error save/a=error save/b=ready x=ready y=error");
}

TEST_CASE("a search puts exact names first, and ignores case") {
  Scenario s("a/Scale_1 = Const; scale = Const; other = Const; output rescaled other:0");
  std::vector<std::string> targets;
  for (const Hit& hit : Search(s.engine, "scale", 10, false).first) targets.push_back(hit.target);
  CHECK(Spaced(targets) == "scale @rescaled a/Scale_1");
  const Listed<Hit> few = Search(s.engine, "scale", 2, false);
  CHECK(few.first.size() == 2);
  CHECK(few.count == 3);
  CHECK(Search(s.engine, "other:0", 9, false).first.at(0).target == "other:0");
  CHECK(Search(s.engine, "other:1", 9, false).count == 0);
}

TEST_CASE("an opened scope keeps what enters and leaves it, and counts what has no room") {
  Scenario s("x = Placeholder; a/p = Abs(x); a/q = Neg(a/p); output y a/q:0\n" +
             Repeated(20, "r{0} = Abs(a/p)"));
  const Picture picture = DrawScope(s.engine, "a", /*ends=*/true);
  CHECK_THAT(Titles(picture), Catch::Matchers::StartsWith("p:1 q:1 x:0:0 r1:0"));
  CHECK(picture.boxes.back().title == "9 more readers");
  CHECK(DrawScope(s.engine, "a").boxes.size() == 2);
}

TEST_CASE("a long value is cut between characters") {
  std::string value = "\"";
  for (int i = 0; i < 300; ++i) value += "é";
  Scenario s("m = Placeholder; replacement m:0");
  s.Edit(std::format("replace m:0 = {}\"", value));
  CHECK(Inspect(s.engine, "m:0").value == value.substr(0, 399) + "…");
}

/// Checks each box against the questions that the command line asks.
void CompareWithQuestions(Engine& engine, const Picture& picture) {
  const Runnable runnable = GetRunnable(engine);
  std::map<std::string, std::size_t> column_of;
  for (const Box& box : picture.boxes) {
    for (const Item& result : box.results.first) {
      column_of[result.target] = box.column;
      REQUIRE((result.state == State::kRunnable) ==
              (std::ranges::count(runnable.jobs, result.target, &Job::tensor) == 1));
    }
    if (box.role != Role::kOutput) continue;
    const Result<bool> ready = Attempt([&] { return IsReady(engine, box.target); });
    REQUIRE(box.state == (!ready ? State::kError : *ready ? State::kReady : State::kWaiting));
  }
  for (const Arrow& arrow : picture.arrows) {
    REQUIRE(picture.boxes[arrow.from].column < picture.boxes[arrow.to].column);
  }
  const Plan plan = Attempt([&] { return GetPlan(engine); }).value_or(Plan());
  for (std::size_t phase = 0; phase < plan.phases.size(); ++phase) {
    for (const std::string& tensor : plan.phases[phase].replacements) {
      REQUIRE(column_of.at(tensor) == phase + 1);
    }
  }
}

TEST_CASE("under random edits, pictures agree with the questions and with a fresh engine") {
  std::size_t arrows = 0;
  for (std::uint32_t seed = 1; seed <= 15; ++seed) {
    INFO("seed " << seed);
    Scenario s;
    testing::RandomEditor editor(seed, 16);
    for (int step = 0; step < 200; ++step) {
      s.Try(editor.NextBatch(s.engine));
      if (editor.OneIn(40)) s.Restart();
      if (!editor.OneIn(4)) continue;
      const Picture picture = DrawPhases(s.engine, {.boxes = 1000});
      CompareWithQuestions(s.engine, picture);
      Engine fresh = testing::FreshCopy(s.engine);
      REQUIRE(Arrows(picture) == Arrows(DrawPhases(fresh, {.boxes = 1000})));
      REQUIRE(Arrows(DrawWhole(s.engine, 1000)) == Arrows(DrawWhole(fresh, 1000)));
      const LayersRequest all = {.boxes = 1000};
      REQUIRE(Flows(DrawLayers(s.engine, all)) == Flows(DrawLayers(fresh, all)));
      arrows += picture.arrows.size();
      for (const std::string_view node : GetOrder(s.engine)) {
        const std::string name(node);
        REQUIRE_NOTHROW(Inspect(s.engine, name));
        REQUIRE_NOTHROW(Search(s.engine, name, 5, true));
        REQUIRE_NOTHROW(DrawDot(s.engine, {.around = {name}, .why = name}));
      }
    }
  }
  CHECK(arrows > 300);
}

}  // namespace
}  // namespace phasor::picture
