// Pictures of layers, and of the difference between two graphs.
#include <algorithm>

#include "engine/picture/diff.h"
#include "engine/picture/inspect.h"
#include "engine/picture/preview.h"
#include "tests/engine/picture/describe.h"
#include "tests/engine/support/random_editor.h"
#include "tests/support/catch.h"

namespace phasor::picture {
namespace {

constexpr std::string_view kNet = R"(
  x = Placeholder; w = Const; w/read = Identity(w)
  net/a/mul = MatMul(x, w/read); net/a/act = Relu(net/a/mul); net/b/act = Tanh(net/a/act)
  net/sum/add = Add(net/a/act, net/b/act); out = Identity(net/sum/add); saver = Abs(w)
  input x x; output y out:0
)";

Picture Opened(Engine& engine, std::string_view scope) {
  return DrawLayers(engine, {.scope = std::string(scope), .boxes = 100});
}

/// Sorted, as "title=change".
std::string Marks(Engine& before, Engine& after, std::string_view scope = "") {
  std::set<std::string> marks;
  const LayersRequest request = {.scope = std::string(scope), .boxes = 1000};
  for (const Box& box : DrawDiff(before, after, request).picture.boxes) {
    if (box.change != Change::kNone)
      marks.insert(std::format("{}={}", box.title, Word(box.change)));
  }
  return testing::Spaced({marks.begin(), marks.end()});
}

TEST_CASE("layers are joined as data flows, without constants, Identities or the saver") {
  testing::Scenario s(kNet);
  const Picture model = Opened(s.engine, "");
  CHECK(Flows(model) == "a>b a>sum b>sum sum>y x>a");
  const Box& layer = *std::ranges::find(model.boxes, std::string_view("a"), &Box::title);
  CHECK(layer.subtitle == "MatMul, Relu");
  CHECK(layer.target == "net/a/act:0");
  CHECK(Flows(Opened(s.engine, "net/a")) == "@x>mul act>b/act act>sum/add mul>act");
  CHECK(Attempt([&] { return Opened(s.engine, "net/c"); }).error().kind == ErrorKind::kUnknownNode);
}

TEST_CASE("a branch and a loop open to their bodies") {
  testing::Scenario s(R"(
    def up {n = Neg(a) | return n:y:0}; def down {m = Abs(a) | return m:y:0}
    p = Placeholder; x = Placeholder
    choice = If(p, x) then_branch=@up else_branch=@down
    loop = While(choice) body=@up cond=@down
    input p p; input x x; output y loop:0
  )");
  CHECK(Flows(Opened(s.engine, "")) == "choice>loop loop>y p>choice x>choice");
  const Picture branch = Opened(s.engine, "choice");
  CHECK_THAT(Flows(branch), Catch::Matchers::StartsWith("@p>choice @x>m @x>n "));
  CHECK_THAT(Flows(branch), Catch::Matchers::EndsWith(" m~choice n~choice"));
  CHECK(std::ranges::find(branch.boxes, std::string_view("m"), &Box::title)->function ==
        "else_branch");
  CHECK(
      Flows(Opened(s.engine, "loop")) ==
      "choice:0>variable_0 loop>@y m~loop n<variable_0 variable_0>m variable_0>n variable_0~loop");
}

TEST_CASE("a node inside a function is ready once the top level's results are in") {
  testing::Scenario s(R"(
    def f {n = Neg(a) | return n:y:0}; x = Placeholder; mean = Placeholder
    call = PartitionedCall(mean) f=@f; input x x; output y call:0; replacement mean:0 x
  )");
  const SliceRequest request = {.around = {"n"}, .boxes = 9, .fan = 9};
  CHECK(Boxes(DrawSlice(s.engine, request)) == "mean:0=runnable n=waiting*");
  CHECK(Inspect(s.engine, "n").waits_for.first.at(0).target == "mean:0");
  s.Edit("replace mean:0");
  CHECK(Boxes(DrawSlice(s.engine, request)) == "mean:0=replaced n=ready*");
}

TEST_CASE("pages of layers cover a deep model, and keep what enters and leaves each") {
  testing::Scenario s("l0/out = Placeholder; input x l0/out\n" +
                      Repeated(250, "l{0}/out = Abs(l{1}/out)") + "output y l250/out:0");
  const Picture second = DrawLayers(s.engine, {.about = "l150", .boxes = 100});
  CHECK(second.page.first == 100);
  CHECK(second.page.count == 252);
  CHECK(second.arrows.size() == 101);
  CHECK(DrawLayers(s.engine, {.box = 9999, .boxes = 100}).page.first == 200);
}

TEST_CASE("a diff marks the boxes whose nodes or constants differ, and keeps those that went") {
  testing::Scenario before(kNet);
  testing::Scenario after(kNet);
  CHECK(Marks(before.engine, after.engine).empty());
  after.Edit("w = Const n=2");
  CHECK(Marks(before.engine, after.engine) == "a=changed y=changed");
  CHECK(Marks(before.engine, after.engine, "net/a") == "mul=changed");

  after.Edit("w = Const; net/sum/add = Add(net/a/act, net/a/act); remove net/b/act");
  CHECK(Marks(before.engine, after.engine) == "b=removed sum=changed y=changed");
  CHECK(Flows(DrawDiff(before.engine, after.engine, {.boxes = 100}).picture) ==
        Flows(Opened(before.engine, "")));
  CHECK(Marks(before.engine, after.engine, "net/b").contains("act=removed"));
  CHECK(Marks(after.engine, before.engine) == "b=added sum=changed y=changed");
}

TEST_CASE("a renamed layer is the same layer") {
  testing::Scenario before(kNet);
  testing::Scenario after(kNet);
  after.Edit(
      "net/c/act = Tanh(net/a/act); net/sum/add = Add(net/a/act, net/c/act); remove net/b/act");
  CHECK(Marks(before.engine, after.engine).empty());
  CHECK(Marks(before.engine, after.engine, "net/c").empty());
}

TEST_CASE("a preview counts what simplify leaves, and refuses what it refuses") {
  testing::Scenario s(kNet);
  const Preview kept = PreviewSimplify(s.engine, Reshape::kKeep, "net/a/mul:0");
  CHECK(kept.argument == "net/a/mul:0");
  CHECK(kept.nodes_after == 3);
  CHECK_FALSE(Attempt([&] { return PreviewSimplify(s.engine, Reshape::kCut, "nothing:0"); }));
}

TEST_CASE("a graph without outputs is drawn whole") {
  testing::Scenario s("x = Placeholder; y = Abs(x); z = Neg(y)");
  CHECK(Flows(Opened(s.engine, "")) == "x>y y>z");
}

TEST_CASE("under random edits, a graph's diff with its fresh copy marks no node") {
  std::size_t marked = 0;
  for (std::uint32_t seed = 1; seed <= 10; ++seed) {
    INFO("seed " << seed);
    testing::Scenario s;
    testing::RandomEditor editor(seed, 16);
    Engine earlier;
    for (int step = 0; step < 100; ++step) {
      s.Try(editor.NextBatch(s.engine));
      if (!editor.OneIn(5)) continue;
      Engine fresh = testing::FreshCopy(s.engine);
      REQUIRE(Marks(fresh, s.engine).empty());
      REQUIRE(Marks(earlier, s.engine) == Marks(earlier, fresh));
      marked += Marks(earlier, fresh).size();
      earlier = std::move(fresh);
    }
  }
  CHECK(marked > 100);
}

}  // namespace
}  // namespace phasor::picture
