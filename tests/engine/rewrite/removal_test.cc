// prune, dead, identity and list-array.
#include "tests/engine/rewrite/fixture.h"
#include "tests/engine/support/random_editor.h"

#include "engine/tensorflow/make_attr.h"

namespace phasor::testing {
namespace {

TEST_CASE("prune keeps what the outputs need, and retracts what it cuts off") {
  Rewriting s(
      "x = Placeholder; z = Placeholder; c = NoOp; y = Neg(x, ^c); w = Neg(z); r = "
      "RandomUniform(x);"
      "input x x; input z z; output y y:0; output w w:0");
  CHECK(s.Run({{kPrune}}) == "c=NoOp w=Neg(z) x=Placeholder y=Neg(x,^c) z=Placeholder");
  CHECK(s.Run({{kPrune}, {"@y"}}) == "c=NoOp x=Placeholder y=Neg(x,^c)");
  CHECK(Spaced(s.report.removed) == "w z");
  CHECK(Spaced(s.report.retracted) == "input 'z' output 'w'");
  s.Run({{kPrune}});
  CHECK_FALSE(s.report.changed);
}

TEST_CASE("a rewrite that makes no sense is refused") {
  Rewriting s("x = Placeholder dtype=bool");
  CHECK(Has(s.Run({{kPrune}}), "usage: `prune` would keep nothing"));
  CHECK(Has(s.Run({{kPrune}, {"y"}}), "unknown-node"));
  CHECK(Has(s.Run({.passes = {kDead}, .cut = {"x"}}), "usage: --cut"));
  CHECK(Has(s.Run({.passes = {kDead}, .assume = {{"x"}}}), "usage: --assume"));
  CHECK(Has(s.Run({.drop_signatures = {"a"}}), "usage: there is no signature 'a'"));
  CHECK(s.Run({}) == "x=Placeholder");
}

TEST_CASE("prune protects what is needed without an edge") {
  Rewriting s(R"(
    t = HashTableV2 shared_name="v"; same = HashTableV2 shared_name="v"; other = HashTableV2
    k = Const; h = Identity(same); fill = InitializeTableV2(h, k, k); no = InitializeTableV2(other, k, k)
    v = VariableV2; one = Const; v/Assign = Assign(v, one); sum = Add(v, k); update = Assign(v, sum)
    x = Placeholder; part = Placeholder; input sparse x part
    m = Placeholder; seen = Neg(x); replacement m:0 seen:0
    anchor = Const; y = LookupTableFindV2(t, x, v, m))");
  s.Colocate("y", "anchor");
  SECTION("by default") {
    s.Run({{kPrune}, {"y"}});
    CHECK(Spaced(s.report.removed) == "no other sum update");
    CHECK(s.WhyKept("fill") == "it fills the table 'same'");
    CHECK(s.WhyKept("v/Assign") == "it initializes the variable 'v'");
    CHECK(s.WhyKept("part") == "it is part of the input 'sparse'");
    CHECK(s.WhyKept("seen") == "the replacement of 'm' needs it");
    CHECK(s.WhyKept("anchor") == "'y' is placed with it");
  }
  SECTION("but not as TensorFlow's pass") {
    CHECK(s.Run({.passes = {kPrune}, .keep = {"y"}, .protect = false}) ==
          "m=Placeholder t=HashTableV2 v=VariableV2 x=Placeholder y=LookupTableFindV2(t,x,v,m)");
    CHECK(Spaced(s.report.retracted) == "input 'sparse' replacement 'm:0'");
  }
}

TEST_CASE("an initializer is known by what it does") {
  Rewriting s(R"(
    x = Placeholder; c = Const; v = VariableV2; w = VariableV2; fed = VariableV2
    set = Assign(v, c); learn = Assign(v, x); step = AssignAdd(v, c)
    copy = Assign(w, v); twice = Add(w, w); double = Assign(w, twice); feed = Assign(fed, x)
    t = MutableHashTableV2; insert = LookupTableInsertV2(t, c, c); note = LookupTableInsertV2(t, x, c)
    y = LookupTableFindV2(t, v, w, fed))");
  s.Run({{kPrune}, {"y"}});
  CHECK(Spaced(s.report.removed) == "double learn note step twice");
  CHECK(s.WhyKept("insert") == "it initializes the resource 't'");
}

TEST_CASE("simplify spares the Identities that an author named, unless told what is used") {
  Rewriting s(R"(
    x = Placeholder; a = Print(x); in = Identity(a); Identity = Identity(in); w/read = Identity(Identity)
    Identity_2 = Identity(in); y = Neg(w/read, ^Identity_2))");
  OrRefuse(s.engine.Apply([] {
    Batch batch;
    batch.PinSignature(false);
    return std::move(batch).bytes();
  }()));
  SECTION("by default") {
    CHECK(s.Run({}) ==
          "Identity_2=Identity(in) a=Print(x) in=Identity(a) x=Placeholder y=Neg(in,^Identity_2)");
    CHECK(Has(s.WhyKept("in"), "its author named it"));
  }
  SECTION("with --keep") {
    CHECK(s.Run({.keep = {"y"}}) == "a=Print(x) x=Placeholder y=Neg(a,^a)");
  }
}

TEST_CASE("prune keeps what starts a kept iterator") {
  Rewriting s(R"(
    data = RangeDataset; it = IteratorV2 shared_name="i"; same = IteratorV2 shared_name="i"
    other = IteratorV2; start = MakeIterator(data, it); again = MakeIterator(data, same)
    no = MakeIterator(data, other); y = IteratorGetNext(it))");
  s.Run({{kPrune}, {"y"}});
  CHECK(Spaced(s.report.removed) == "no other");
  CHECK(s.WhyKept("start") == "it initializes the iterator 'it'");
}

TEST_CASE("kept targets become the outputs when no other is left") {
  Rewriting s("x = Placeholder; a = Neg(x) T=float; go = NoOp(^x); y = Neg(a, ^go); output y y:0");
  SECTION("by default") {
    const std::string kept = s.Run({{kPrune}, {"a", "go"}});
    CHECK(GetSignature(s.engine).outputs.size() == 2);
    CHECK(s.Run({{kDead, kPrune}}) == kept);
  }
  SECTION("but not in TensorFlow's pass") {
    s.Run({.passes = {kPrune}, .keep = {"a"}, .protect = false});
    CHECK(GetSignature(s.engine).outputs.empty());
  }
}

TEST_CASE("a cut tensor becomes an input of its type") {
  Rewriting s(
      "x = Placeholder; u = Unique(x) T=float out_idx=int64; n = Shape(x); q = Mystery(x);"
      "b = Neg(q) T=bool; y = Pack(u, u:1, n, b); input x x; output y y:0");
  CHECK(s.Run({.passes = {kPrune}, .cut = {"u:0", "u:1", "n", "q:0"}}) ==
        "b=Neg(q) n=Placeholder q=Placeholder u_0=Placeholder u_1=Placeholder y=Pack(u_0,u_1,n,b)");
  CHECK(s.DefinitionOf("u_1").Find("dtype")->Type() == tf::DataType::kInt64);
  CHECK(s.DefinitionOf("n").Find("dtype")->Type() == tf::DataType::kInt32);
  CHECK(s.DefinitionOf("q").Find("dtype")->Type() == tf::DataType::kBool);
  CHECK(GetSignature(s.engine).inputs.size() == 4);
  CHECK(Spaced(s.report.retracted) == "input 'x'");
}

TEST_CASE("a cut that would break the graph is refused") {
  Rewriting s(R"(
    x = Placeholder; p = Placeholder; s = Switch(x, p); a = Add(x, s:1) T=float; m = Merge(s, a) T=float
    e = Enter(m); l = Merge(e, next); go = Switch(l, p); b = Neg(go:1) T=float; next = NextIteration(b)
    out = Exit(go) T=float; v = VariableV2 dtype=float; y = Assign(v, out); output y y:0)");
  CHECK(Has(s.Run({.passes = {kPrune}, .cut = {"a"}}), "it is inside a branch"));
  CHECK(Has(s.Run({.passes = {kPrune}, .cut = {"b"}}), "it is inside a loop"));
  CHECK(Has(s.Run({.passes = {kPrune}, .cut = {"v"}}), "'y' takes it as a ref"));
  CHECK(Has(s.Run({.passes = {kPrune}, .cut = {"m"}}), "m=Placeholder"));
  CHECK(s.Run({.passes = {kPrune}, .cut = {"out"}}) ==
        "out=Placeholder v=VariableV2 y=Assign(v,out)");
}

TEST_CASE("dead keeps outputs and side effects, which TensorFlow's pass does not") {
  Rewriting s(R"(
    def pure {n = Neg(a) | return n}; def noisy {r = RandomUniform(a) | return r}
    def outer {c = PartitionedCall(a) f=@noisy | return c}
    x = Placeholder; v = VariableV2; set = Assign(v, x); y = Neg(x); idle = Neg(x)
    calm = PartitionedCall(x) f=@pure; loud = PartitionedCall(x) f=@outer; output y y:0)");
  SECTION("by default") {
    s.Run({{kDead}});
    CHECK(Spaced(s.report.removed) == "calm idle");
    CHECK(Spaced(s.report.removed_functions) == "pure");
    CHECK(s.WhyKept("loud") == "it has a side effect");
  }
  SECTION("unprotected") {
    CHECK(s.Run({.passes = {kDead}, .protect = false}) == "v=VariableV2");
    CHECK(s.report.removed_functions.empty());
  }
}

TEST_CASE("only prune takes a function that was unused before") {
  Rewriting s(
      R"(def idle {return a}; def named {return a}; y = Mystery other="named"; output y y)");
  s.Run({{kDead, kInline}});
  CHECK_FALSE(s.report.changed);
  s.Run({{kPrune}});
  CHECK(Spaced(s.report.removed_functions) == "idle");
}

TEST_CASE("identity follows TensorFlow's conditions") {
  Rewriting s(R"(
    x = Placeholder; s = Switch(x, x); i = Identity(s:1); j = Identity(i); k = Identity(j)
    v = VariableV2; read = Identity(v); waits = Identity(x, ^v); leaf = Identity(k)
    y = AddN(k, read, waits, ^j, ^k))");
  CHECK(s.Run({{kIdentity}}) ==
        "i=Identity(s:1) leaf=Identity(i) read=Identity(v) s=Switch(x,x) v=VariableV2 "
        "waits=Identity(x,^v) x=Placeholder y=AddN(i,read,waits,^i)");
}

TEST_CASE("identity spares one that has a purpose") {
  Rewriting s(R"(
    x = Placeholder; q = Mystery; e = Enter(x); fed = Neg(x); input fed fed
    out = Identity(x); placed = Identity(x); moved = Identity(x); unsure = Identity(q)
    marked = Identity(x) _gradient_op_type="g"; entered = Identity(e); after = Identity(fed)
    plain = Identity(x); y = AddN(out, placed, moved, unsure, marked, entered, plain, ^after)
    output out out:0)");
  s.Colocate("y", "placed");
  s.SetDetails("moved", tf::MakeDetails("/gpu:0", {}));
  s.Run({{kIdentity}});
  CHECK(Spaced(s.report.removed) == "plain");
  CHECK(s.report.protected_count == 7);
  CHECK(s.WhyKept("moved") == "it moves its input to the device /gpu:0");
  s.Run({.passes = {kIdentity}, .protect = false, .report_limit = 2});
  CHECK(s.report.removed_count == 7);
  CHECK(Spaced(s.report.removed) == "after entered");
}

TEST_CASE("a long chain of identities is walked once, without recursion") {
  constexpr int kLength = 100'000;
  std::string text = std::format("y = Neg(i0); i{} = Placeholder;", kLength);
  for (int i = 0; i < kLength; ++i) text += std::format("i{} = Identity(i{});", i, i + 1);
  CHECK(Rewriting(text).Run({{kIdentity}}) == "i100000=Placeholder y=Neg(i100000)");
}

TEST_CASE("list-array splits a converter, and moves its control edges") {
  Rewriting s(
      "x = Placeholder dtype=float; go = NoOp; c = _ListToArray(x, x, ^go) N=2 T=float;"
      "y = Neg(c:1, ^c); Func/c/input/0 = NoOp");
  CHECK(s.Run({{kListArray}}) ==
        "Func/c/input/0=NoOp Func/c/input/0_1=Identity(x,^Func/c/input_control_node) "
        "Func/c/input/1=Identity(x,^Func/c/input_control_node) Func/c/input_control_node=NoOp(^go) "
        "Func/c/output_control_node=NoOp(^Func/c/input/0_1,^Func/c/input/1) go=NoOp x=Placeholder "
        "y=Neg(Func/c/input/1,^Func/c/output_control_node)");
}

TEST_CASE("list-array does not bring a dead output to life") {
  Rewriting s("x = Placeholder; s = Switch(x, x); c = _ListToArray(x, s) N=2 T=float; y = Neg(c)");
  s.Run({{kListArray}});
  CHECK(Has(s.WhyKept("c"), "one may be dead"));
  s.Run({.passes = {kListArray}, .protect = false});
  CHECK(Spaced(s.report.removed) == "c");
}

TEST_CASE("every rewrite of a random graph applies, and by default keeps the outputs") {
  for (std::uint32_t seed = 0; seed < 60; ++seed) {
    RandomEditor editor(seed, 40);
    Rewriting original;
    for (int step = 0; step < 80; ++step) original.Try(editor.NextBatch(original.engine));
    const std::size_t outputs = GetSignature(original.engine).outputs.size();
    for (const std::vector<std::string>& passes : {{},
                                                   {kPrune},
                                                   {kDead},
                                                   {kIdentity},
                                                   {kInline, kListArray, kIdentity},
                                                   std::vector{kBranches}}) {
      for (const bool protect : {true, false}) {
        CAPTURE(seed, passes, protect);
        Rewriting s;
        s.engine = FreshCopy(original.engine);
        s.Run({.passes = passes, .protect = protect});
        if (protect) CHECK(GetSignature(s.engine).outputs.size() == outputs);
      }
    }
  }
}

}  // namespace
}  // namespace phasor::testing
