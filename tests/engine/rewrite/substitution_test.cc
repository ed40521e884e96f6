// inline, branches and bound values.
#include "tests/engine/rewrite/fixture.h"

#include "engine/load/load.h"
#include "engine/tensorflow/make_attr.h"

namespace phasor::testing {
namespace {

constexpr std::string_view kCond = R"(
  x = Placeholder; p = Placeholder dtype=bool; id = Identity(p) T=bool; input p p
  pick = Switch(p, p) T=bool; on = Identity(pick:1); off = Identity(pick)
  s = Switch(x, id) T=float; two = Const(^on); yes = Mul(s:1, two); no = RandomUniform(s, ^off)
  y = Merge(no, yes) T=float; output y y:0
)";

TEST_CASE("inline expands nested calls, and keeps the call's name") {
  Rewriting s(R"(
    def inner {n = Neg(a) | return n:y:0}; def outer {c = inner(a) | return c:result1:0 a}
    x = Placeholder; f = PartitionedCall(x) f=@outer; y = Add(f, f:1); output y y:0)");
  CHECK(s.Run({{kInline, kIdentity}}) ==
        "f=IdentityN(f/c/n,x) f/c=Identity(f/c/n) f/c/n=Neg(x) "
        "x=Placeholder y=Add(f/c/n,x)");
  CHECK(Spaced(s.report.removed_functions) == "inner outer");
}

TEST_CASE("an inlined body waits for what the call did, and its readers for its side effects") {
  Rewriting s(R"(
    def f {k = Const | log = PrintV2(a) | return k}
    x = Placeholder; go = NoOp; c = f(x, ^go); y = Neg(c))");
  CHECK(s.Run({{kInline, kIdentity}}) ==
        "c=Identity(c/k,^c/log,^c/start) c/argument_0=Identity(x,^c/start) c/k=Const(^c/start) "
        "c/log=PrintV2(c/argument_0) c/start=NoOp(^go,^x) go=NoOp x=Placeholder y=Neg(c)");
}

TEST_CASE("inline substitutes attributes and spells out lists") {
  Rewriting s;
  s.engine = LoadNew(R"(
    node { name: "x" op: "Placeholder" }
    node { name: "c" op: "f" input: ["x", "x"] device: "/cpu:1"
           attr { key: "N" value { i: 2 } } attr { key: "T" value { type: DT_INT64 } } }
    library { function {
      signature { name: "f" input_arg { name: "list" type_attr: "T" number_attr: "N" }
                  output_arg { name: "out" type_attr: "T" number_attr: "N" }
                  attr { name: "N" type: "int" } attr { name: "T" type: "type" }
                  attr { name: "axis" type: "int" default_value { i: 7 } } }
      node_def { name: "pack" op: "Pack" input: "list"
                 attr { key: "axis" value { placeholder: "axis" } }
                 attr { key: "_class" value { list { s: "loc:@parts" } } }
                 attr { key: "_f" value { func { attr { key: "U" value { placeholder: "T" } } } } } }
      node_def { name: "parts" op: "Unpack" input: ["pack:output:0", "^list"]
                 attr { key: "num" value { placeholder: "N" } } }
      ret { key: "out" value: "parts:output" } } })",
                     {})
                 .engine;
  CHECK(s.Run({{kInline, kIdentity}}) ==
        "c=IdentityN(c/parts,c/parts:1) c/argument_0=Identity(x) c/argument_1=Identity(x) "
        "c/pack=Pack(c/argument_0,c/argument_1) "
        "c/parts=Unpack(c/pack,^c/argument_0,^c/argument_1) x=Placeholder");
  const tf::Definition pack = s.DefinitionOf("c/pack");
  CHECK(pack.Device() == "/cpu:1");
  CHECK(pack.Find("axis")->Int() == 7);
  CHECK(pack.Find("_f")->Functions().at(0).attrs.at(0).value.Type() == tf::DataType::kInt64);
  CHECK(tf::ColocatedWith(pack).at(0) == "c/parts");
}

TEST_CASE("each inlined loop gets a frame of its own") {
  Rewriting s(R"(
    def f {e = Enter(a) frame_name="w" | return e}
    x = Placeholder; taken = Enter(x) frame_name="b/w"; a = f(x); b = f(x))");
  s.Run({{kInline}});
  CHECK(s.DefinitionOf("a/e").Find("frame_name")->String() == "a/w");
  CHECK(s.DefinitionOf("b/e").Find("frame_name")->String() == "b/w_");
}

TEST_CASE("a call that cannot be inlined stays, with the reason") {
  Rewriting s(R"(
    def self {c = self(a) | return c:result1:0}; def id {return a}; def broken {return gone}
    def table {t = HashTableV2 | return t:table_handle:0}
    x = Placeholder; a = self(x); b = PartitionedCall(x) f=@absent; c = id(x) _noinline=true
    d = id(x, x); e = broken(x); f = table(x); g = id(x); initializer g)");
  s.Run({{kInline}});
  CHECK_FALSE(s.report.changed);
  CHECK(Has(s.WhyKept("a"), "is recursive"));
  CHECK(Has(s.WhyKept("b"), "is not in the library"));
  CHECK(Has(s.WhyKept("c"), "_noinline"));
  CHECK(Has(s.WhyKept("d"), "not as many"));
  CHECK(Has(s.WhyKept("e"), "nothing called 'gone:output:0'"));
  CHECK(Has(s.WhyKept("f"), "keeps state under the node name 't'"));
  CHECK(Has(s.WhyKept("g"), "table initializer"));
}

TEST_CASE("calls that multiply, or nest too deep, are refused") {
  const std::string second = GENERATE(as<std::string>{}, "| d = f{1}(a)", "");
  std::string text = "x = Placeholder; y = f0(x); def f150 {return a};";
  for (int i = 0; i < 150; ++i) {
    text += std::format(
        std::dynamic_format("def f{0} {{c = f{1}(a) " + second + "| return c:result1:0}};"), i,
        i + 1);
  }
  CHECK(Rewriting(text).Run({{kInline}}).starts_with("too-large"));
}

TEST_CASE("branches removes the side that is not taken") {
  Rewriting s(kCond);
  SECTION("true, named by a copy") {
    CHECK(s.Run({.passes = {kBranches}, .assume = {{"id", true}}}) ==
          "s=Identity(x) two=Const x=Placeholder y=Identity(yes) yes=Mul(s,two)");
    CHECK(Spaced(s.report.retracted) == "input 'p'");
  }
  SECTION("false, whatever names the dead") {
    s.Edit("output yes yes:0; output port s:1");
    s.Colocate("no", "two");
    CHECK(s.Run({.passes = {kBranches}, .assume = {{"p:0", false}}}) ==
          "no=RandomUniform(s) s=Identity(x) x=Placeholder y=Identity(no)");
    CHECK(Spaced(s.report.retracted) == "input 'p' output 'yes' output 'port'");
    CHECK(tf::ColocatedWith(s.DefinitionOf("no")).empty());
  }
  SECTION("by a constant, unless that can be fed") {
    s.Edit("p = Const");
    s.SetValue("p", tf::DataType::kBool, "false");
    s.Run({{kBranches}});
    CHECK_FALSE(s.report.changed);
    s.Edit("retract input p");
    CHECK(Has(s.Run({{kBranches}}), "y=Identity(no)"));
  }
  SECTION("and keeps the Merge's index") {
    s.Edit("output which y:1");
    CHECK(Has(s.Run({.passes = {kBranches}, .assume = {{"p", true}}}),
              "y=IdentityN(y/live,y/live/slot) y/live=Merge(yes) "
              "y/live/slot=Gather(y/live/slots,y/live:1)"));
  }
}

TEST_CASE("a settled Switch inside an open branch stays as dead as its predicate") {
  Rewriting s(R"(
    x = Placeholder; q = Placeholder; p = Placeholder dtype=bool; outer = Switch(p, q) T=bool
    s = Switch(x, outer:1) T=float; y = Neg(s:1); output y y:0)");
  CHECK(s.Run({.passes = {kBranches}, .assume = {{"p", true}}}) ==
        "outer=Switch(p,q) outer/pivot_1=Identity(outer:1) p=Const q=Placeholder "
        "s=Identity(x,^outer/pivot_1) x=Placeholder y=Neg(s)");
}

TEST_CASE("branches removes a dead loop whole, and leaves a live one alone") {
  Rewriting s(R"(
    x = Placeholder; p = Placeholder dtype=bool; s = Switch(x, p) T=float
    e = Enter(s:1); m = Merge(e, next); more = Less(m, m); go = LoopCond(more); w = Switch(m, go)
    b = Neg(w:1); next = NextIteration(b); out = Exit(w); y = Merge(s, out) T=float; output y y:0)");
  CHECK(Has(s.Run({.passes = {kBranches}, .assume = {{"more", true}}}), "bad-control-flow"));
  SECTION("dead") {
    CHECK(s.Run({.passes = {kBranches}, .assume = {{"p", false}}}) ==
          "s=Identity(x) x=Placeholder y=Identity(s)");
  }
  SECTION("live") {
    s.Run({.passes = {kBranches}, .assume = {{"p", true}}});
    CHECK(Spaced(s.report.removed) == "p");
  }
}

TEST_CASE("a ControlTrigger that loses its inputs stays in its loop") {
  Rewriting s(R"(
    x = Placeholder; p = Placeholder dtype=bool; flag = Enter(p) T=bool is_constant=true
    e = Enter(x); m = Merge(e, next); more = Less(m, m); go = LoopCond(more); w = Switch(m, go)
    b = Neg(w:1); s = Switch(b, flag) T=float; push = Neg(s:1); sync = ControlTrigger(^push)
    next = NextIteration(b, ^sync); y = Exit(w); output y y:0)");
  SECTION("after a dead node") {}
  SECTION("after a dead inner loop") {
    s.Edit("in = Enter(s:1); live = Enter(b); sum = Add(in, live); push = Exit(sum)");
  }
  CHECK(Has(s.Run({.passes = {kBranches}, .assume = {{"p", false}}}), "sync=ControlTrigger(^s)"));
}

TEST_CASE("a ControlTrigger still follows the writes that its dead inputs did") {
  Rewriting s(R"(
    x = Placeholder; p = Placeholder dtype=bool; s = Switch(x, p) T=float; v = VariableV2
    set = Assign(v, x); gone = Neg(s:1, ^set); sync = ControlTrigger(^gone); y = Neg(v, ^sync))");
  CHECK(Has(s.Run({.passes = {kBranches}, .assume = {{"p", false}}}), "sync=ControlTrigger(^set)"));
}

TEST_CASE("a ControlTrigger goes with its dead loop, unless something live waits for it") {
  Rewriting s(R"(
    x = Placeholder; p = Placeholder dtype=bool; s = Switch(x, p) T=float; e = Enter(s:1)
    sync = ControlTrigger(^e); b = Neg(e, ^sync); out = Exit(b); y = Neg(s); output y y:0)");
  const RewriteOptions options = {.passes = {kBranches}, .assume = {{"p", false}}};
  SECTION("alone") { CHECK(s.Run(options) == "s=Identity(x) x=Placeholder y=Neg(s)"); }
  SECTION("awaited") {
    s.Edit("b = Const(^sync)");
    CHECK(Has(s.Run(options), "bad-control-flow: 'sync'"));
  }
}

TEST_CASE("a rewrite that leaves every kept target dead is refused") {
  Rewriting s(kCond);
  for (const std::vector<std::string>& passes :
       {{}, {kBranches}, {kBranches, kPrune}, std::vector{kPrune, kBranches}}) {
    CHECK(Has(s.Run({.passes = passes, .keep = {"yes"}, .assume = {{"p", false}}}),
              "usage: cannot keep 'yes'"));
  }
  CHECK(Has(s.Run({.keep = {"yes", "no"}, .assume = {{"p", false}}}), "no=RandomUniform"));
}

TEST_CASE("a settled If or Case becomes a call") {
  Rewriting s(R"(
    def f {return a}; def g {return a}; def h {return a}
    x = Placeholder; p = Placeholder dtype=bool; not = LogicalNot(p); k = Const
    a = If(not, x) then_branch=@f else_branch=@g; b = StatelessCase(k, x) branches=@[f,h])");
  s.SetValue("k", tf::DataType::kInt32, "9");
  CHECK(s.Run({.passes = {kBranches}, .assume = {{"p", true}}}) ==
        "a=StatefulPartitionedCall(x) b=PartitionedCall(x) x=Placeholder");
  CHECK(s.DefinitionOf("a").Find("f")->Functions().at(0).name == "g");
  CHECK(Spaced(s.report.removed_functions) == "f");
}

TEST_CASE("only a bool can be assumed, and only one way") {
  Rewriting s(kCond);
  CHECK(Has(s.Run({.passes = {kBranches}, .assume = {{"y", true}}}), "it is DT_FLOAT"));
  CHECK(Has(s.Run({.passes = {kBranches}, .assume = {{"p", true}, {"id", false}}}), "both"));
}

std::string Bound(Engine& engine) {
  std::string file;
  const Result<void> done =
      Attempt([&] { return ExportBound(engine, [&](std::string_view piece) { file += piece; }); });
  if (done) return Listing(file);
  CHECK(file.empty());
  return std::format("{}: {}", KindName(done.error().kind), done.error().message);
}

TEST_CASE("a bound export needs a fitting value for all that the outputs reach") {
  Rewriting s(R"(
    t = HashTableV2; k = Placeholder dtype=int64; fill = InitializeTableV2(t, k, k); initializer fill
    y = LookupTableSizeV2(t); idle = Placeholder; replacement k:0; replacement idle:0; output y y:0)");
  s.SetDetails("k", tf::WithAttr(s.DefinitionOf("k"), "shape", tf::ShapeAttr({{-1, 1}})));
  CHECK(Has(Bound(s.engine), "not-ready: the output 'y' needs 'k:0'"));
  s.Edit("replace k:0 = [[1.5]]");
  CHECK(Has(Bound(s.engine), "bad-edit: cannot bind 'k:0'"));
  s.Edit("replace k:0 = [1,2]");
  CHECK(Has(Bound(s.engine), "its shape is [-1, 1], but its value's is [2]"));
  s.Edit("replace k:0 = [[1],[2]]");
  CHECK(Has(Bound(s.engine), "idle=Placeholder k=Const "));
}

TEST_CASE("one of several outputs can be bound") {
  Rewriting s("x = Placeholder; u = Unique(x) T=float; y = Add(u, u:1); replacement u:1");
  s.Edit("replace u:1 = 3");
  CHECK(Bound(s.engine) == "u=Unique(x) u/value_1=Const x=Placeholder y=Add(u,u/value_1)");
  s.Edit("output index u:1");
  CHECK(Bound(s.engine) ==
        "u=IdentityN(u/original,u/value_1) u/original=Unique(x) u/value_1=Const x=Placeholder "
        "y=Add(u/original,u/value_1)");
}

}  // namespace
}  // namespace phasor::testing
