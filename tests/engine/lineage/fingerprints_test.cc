
#include <algorithm>
#include <format>

#include "engine/questions/lineage.h"
#include "engine/questions/phases.h"
#include "tests/engine/lineage/program.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

const std::string kX = "x = Placeholder; input x x:0;";
const std::string kXAndR = kX + "r = Placeholder; replacement r:0 x:0;";

std::string Sound(Engine& engine, std::string_view target) {
  return GetFingerprint(engine, target, Scheme::kSound).value();
}

/// Of the node y, in a graph that also has the input x and these functions.
std::string OfY(const std::string& graph, const std::vector<std::string>& functions = {}) {
  Scenario s(kX + graph);
  for (const std::string& function : functions) Define(s.engine, function);
  return Sound(s.engine, "y");
}

/// The ops of a body that are at or below `changed`, or that name a function marked in `functions`.
std::vector<bool> Downstream(const Body& body, int changed, const std::vector<bool>& functions) {
  std::vector<bool> below;
  below.reserve(body.ops.size());
  for (const Op& op : body.ops) {
    below.push_back(
        std::ssize(below) == changed ||
        std::ranges::any_of(op.inputs, [&](Ref ref) -> bool { return below[ref.op]; }) ||
        std::ranges::any_of(op.functions, [&](int f) { return functions[f]; }));
  }
  return below;
}

TEST_CASE("names, order and default attributes make no difference to a fingerprint") {
  for (std::uint32_t seed = 0; seed < 30; ++seed) {
    const Program program(seed);
    Engine plain = program.Build();
    for (const Spelling spelling :
         {Spelling{.shift = 1}, Spelling{.reversed = true}, Spelling{.with_defaults = true}}) {
      Engine other = program.Build(spelling);
      for (const Ref ref : program.Tensors()) {
        CAPTURE(seed, spelling.shift, spelling.reversed, ref.op);
        REQUIRE(Sound(other, spelling.Tensor(ref)) == Sound(plain, Spelling().Tensor(ref)));
      }
    }
  }
}

TEST_CASE("a change alters the fingerprints downstream, and no others") {
  for (std::uint32_t seed = 0; seed < 150; ++seed) {
    Program program(seed);
    Engine before = program.Build();
    const int edited = program.Below(program.bodies.size());
    std::vector<Op>& ops = program.bodies[edited].ops;
    const int place = Program::kWidth + program.Below(ops.size() - Program::kWidth);
    ops[place].type == "Neg" ? void(ops[place].type = "Abs") : void(ops[place].n = 9);
    Engine after = program.Build();

    std::vector<bool> functions;
    std::vector<bool> below;
    for (const Body& body : program.bodies) {
      below = Downstream(body, std::ssize(functions) == edited ? place : -1, functions);
      // If, Case and While are stateful, and so count though nothing reads them.
      bool changes =
          std::ranges::any_of(body.returns, [&](Ref ref) -> bool { return below[ref.op]; });
      for (const int op : body.control_returns) changes |= below[op];
      const auto is_stateful = [&](const auto& self, const Op& op) -> bool {
        return op.functions.size() == 2 || std::ranges::any_of(op.functions, [&](int f) {
                 return std::ranges::any_of(program.bodies[f].ops,
                                            [&](const Op& inner) { return self(self, inner); });
               });
      };
      for (std::size_t op = 0; op < below.size(); ++op) {
        changes |= below[op] && is_stateful(is_stateful, body.ops[op]);
      }
      functions.push_back(changes);
    }
    for (const Ref ref : program.Tensors()) {
      const std::string tensor = Spelling().Tensor(ref);
      CAPTURE(seed, tensor);
      REQUIRE((Sound(before, tensor) != Sound(after, tensor)) == below[ref.op]);
    }
  }
}

TEST_CASE("a v1 loop counts by its body, and not by its names") {
  const auto loop = [](std::string_view first, std::string_view second, std::string_view frame) {
    return OfY(
        std::format("k = Const; ea = Enter(x) frame_name=\"{2}\"; eb = Enter(k) frame_name=\"{2}\";"
                    "a = Merge(ea, na); b = Merge(eb, nb); p = Sub(a, b); q = Mul(a, b);"
                    "na = NextIteration({0}); nb = NextIteration({1}); y = Exit(a)",
                    first, second, frame));
  };
  CHECK(loop("p", "q", "while") == loop("p", "q", "while_1"));
  CHECK(loop("p", "q", "while") != loop("q", "p", "while"));
  CHECK(loop("a", "b", "while") != loop("b", "a", "while"));
  CHECK(loop("p", "q", "while") != loop("p", "p", "while"));

  const std::string call = "y = While(x, x) cond=@c body=@b";
  CHECK(OfY(call, {"c(p, q) {return p}", "b(p, q) {return p q}"}) !=
        OfY(call, {"c(p, q) {return p}", "b(p, q) {return q p}"}));
}

TEST_CASE("recursive functions count by their bodies, and not by their names") {
  const auto ring = [](std::string_view f, std::string_view g, std::string_view last) {
    return OfY(
        std::format("y = {}(x)", f),
        {std::format("{}(a) {{n = Neg(a) | r = {}(n) | return r}}", f, g),
         std::format("{}(a) {{n = Abs(a) | r = {}(n) | s = {}(r) | return s}}", g, f, last)});
  };
  CHECK(ring("f", "g", "f") == ring("q", "p", "q"));
  CHECK(ring("f", "g", "f") != ring("f", "g", "g"));
}

TEST_CASE("a function's results count by position") {
  Scenario s(kX + "y = outer(x)");
  Define(s.engine, "inner(a) {n = Neg(a) | return a n}");
  Define(s.engine, "outer(a) {call = inner(a) | return call:result1:0}");
  const std::string before = s.Fingerprint("y");
  Define(s.engine, "inner(a) {n = Neg(a) | return a n}", "other");
  CHECK(s.Fingerprint("y") != before);
  Define(s.engine, "outer(a) {call = inner(a) | return call:other1:0}");
  CHECK(s.Fingerprint("y") == before);
}

TEST_CASE("only an op with an identity counts by name") {
  const auto by_name = [](const std::string& op) {
    return OfY("a = " + op + "; y = Neg(a)") != OfY("b = " + op + "; y = Neg(b)");
  };
  for (const char* op : {"VariableV2", "VarHandleOp", "RandomUniform(x)", "TruncatedNormal(x)",
                         "Multinomial(x)", "MutableHashTableV2", "IteratorGetNext(x)",
                         "QueueDequeue(x)", "StatefulUniform(x)", "PyFunc(x)", "Timestamp"}) {
    CAPTURE(op);
    CHECK(by_name(op));
  }
  for (const char* op : {"VarHandleOp shared_name=\"w\"", "ReadVariableOp(x)", "CheckNumerics(x)",
                         "LookupTableFindV2(x)", "StatelessRandomUniform(x)", "TensorArrayV3(x)",
                         "Empty(x)", "TensorDataset(x)", "Assert(x)", "Mystery(x)"}) {
    CAPTURE(op);
    CHECK_FALSE(by_name(op));
  }
  CHECK(OfY("y = VarHandleOp shared_name=\"v\"") != OfY("y = VarHandleOp shared_name=\"w\""));

  Scenario s(kX + "def f {r = RandomUniform(a) | return r}; p = f(x); q = f(x)");
  CHECK(s.Fingerprint("p") != s.Fingerprint("q"));
}

TEST_CASE("a table counts by its initializer, and a replacement by its analyzer and needs") {
  const auto table = [](std::string_view name, int file) {
    return OfY(
        std::format("t = HashTableV2 shared_name=\"{}\"; p = Const n={};"
                    "init = InitializeTableV2(t, p); initializer init;"
                    "y = LookupTableFindV2(t, x)",
                    name, file));
  };
  CHECK(table("a", 1) == table("b", 1));
  CHECK(table("a", 1) != table("a", 2));

  const auto result = [](std::string_view name, std::string_view entry) {
    return OfY(std::format("n = Neg(x); {0} = Placeholder; replacement {0}:0 {1}; y = Neg({0})",
                           name, entry));
  };
  CHECK(result("a", "x:0 as mean") == result("b", "x:0 as mean"));
  CHECK(result("a", "x:0 as mean") != result("a", "x:0 as max"));
  CHECK(result("a", "x:0 as mean") != result("a", "n:0 as mean"));
  CHECK(result("a", "x:0") != result("b", "x:0"));
}

// A failure here means that every stored replacement would go stale after an upgrade.
TEST_CASE("fingerprints are the same in every release") {
  Scenario s(kXAndR +
             "k = Const n=1; sum = Add(x, k, ^r); v = VarHandleOp; digest v:0 weights;"
             "def f {n = Neg(a) | return n:y:0}; call = PartitionedCall(sum) f=@f;"
             "t = HashTableV2; init = InitializeTableV2(t, k); initializer init;"
             "m = Merge(x, next); next = NextIteration(m)");
  std::string all;
  for (const char* target : {"x:0", "r:0", "sum:0", "v:0", "call:0", "t:0", "m:0"}) {
    all += std::format("{} {}\n", target, s.Fingerprint(target));
  }
  CHECK(all ==
        "x:0 bf1c7bddbd8a3c8ec03ac210e5d23fef\n"
        "r:0 a5d4c6782fb0fc5dfcd547a50ec3e430\n"
        "sum:0 e7799b5632865bb3cef89b7d7b454ef5\n"
        "v:0 086088c1f2d755721e4e15b083146f2d\n"
        "call:0 54e59326a446aa3f670b84287b35165b\n"
        "t:0 30e8516aa65df99af2b0a2d829395f3f\n"
        "m:0 06064c4e014c4e816a4f918bd0d04ab8\n");
  CHECK(GetRunnable(s.engine).jobs.at(0).key == "655f18fa9778dfd2b8874716d0aaf390");
}

TEST_CASE("tf.Transform's colliding keys have different fingerprints") {
  Scenario s(kX);
  SECTION("ops of different types") { s.Edit("k = Const; p = Add(x, k); q = Sub(x, k)"); }
  SECTION("captured tables with different contents") {
    s.Edit(
        "a = Placeholder; b = Placeholder; capture a:0 b:0; digest a:0 one; digest b:0 two;"
        "p = LookupTableFindV2(a, x); q = LookupTableFindV2(b, x)");
  }
  SECTION("functions that differ only in a side effect") {
    Define(s.engine, "f(a) {k = Const n=1 | g = Greater(a, k) | check = Assert(g)}");
    Define(s.engine, "g(a) {k = Const n=2 | g = Greater(a, k) | check = Assert(g)}");
    s.Edit("p = StatefulPartitionedCall(x) f=@f; q = StatefulPartitionedCall(x) f=@g");
  }
  SECTION("bodies that are called by op type") {
    s.Edit("def f {n = Neg(a) | return n}; def g {return a}; p = f(x); q = g(x)");
  }
  SECTION("other attributes beside f") {
    s.Edit(
        "def f {return a}; p = ParallelMapDatasetV2(x) f=@f deterministic=\"true\";"
        "q = ParallelMapDatasetV2(x) f=@f deterministic=\"false\"");
  }
  CHECK(s.Fingerprint("p") != s.Fingerprint("q"));
  CHECK(GetFingerprint(s.engine, "p", Scheme::kTft).value() ==
        GetFingerprint(s.engine, "q", Scheme::kTft).value());
}

TEST_CASE("what differs from one trace to the next makes no difference") {
  const auto trace = [](std::string_view controls, int counter) {
    return OfY(std::format("t = Placeholder _user_specified_name=\"{0}\"; capture t:0;"
                           "d = TensorDataset(x) metadata=\"TensorDataset:{0}\";"
                           "y = f(x, t, d)",
                           counter),
               {std::format("f(a, t, d) {{p = CheckNumerics(a) | q = CheckNumerics(p) |"
                            "r = Identity(a, {}) | return r}}",
                            controls)});
  };
  CHECK(trace("^p, ^q", 17) == trace("^q, ^p", 52));
}

TEST_CASE("tf.Transform's faults of readiness have the right answers") {
  Scenario s(kXAndR);
  const auto inputs = [&](std::string_view target) {
    const std::vector<std::string_view> names = GetInputs(s.engine, target, false);
    return Spaced(std::vector<std::string>(names.begin(), names.end()));
  };
  const std::string table = "t = HashTableV2; k = Const; y = LookupTableFindV2(t, x);";
  SECTION("both exits of a v1 loop wait, and read its input") {
    s.Edit(
        "k = Const; a = Merge(x, na); b = Merge(k, nb); go = Less(a, b); sa = Switch(a, go);"
        "sb = Switch(b, go); p = Mul(sa:1, r); na = NextIteration(p); nb = NextIteration(sb:1);"
        "ea = Exit(sa); eb = Exit(sb)");
    for (const char* exit : {"ea:0", "eb:0"}) {
      CHECK(s.Ready(exit) == "no");
      CHECK(inputs(exit) == "x");
    }
  }
  SECTION("the branches of a Case are walked") {
    s.Edit("def f {return a}; def g {return a}; y = Case(x, x) branches=@[f,g]");
    const std::string before = s.Fingerprint("y");
    s.Edit("def g {n = Neg(a) | return n}");
    CHECK(s.Ready("y") == "yes");
    CHECK(s.Fingerprint("y") != before);
    s.Edit("def g {p = Placeholder | return p}");
    CHECK(s.Ready("y") == "unexpected-placeholder");
  }
  SECTION("a table filled from its own lookups is a cycle") {
    CHECK(s.Try(table + "init = InitializeTableV2(t, r); initializer init; replacement r:0 y:0")
              .starts_with("cycle"));
  }
  SECTION("a control edge from an input or a replacement is one from its tensor") {
    s.Edit("p = Const(^x); q = Const(^r)");
    CHECK(s.Ready("p") == "yes");
    CHECK(inputs("p") == "x");
    CHECK(s.Ready("q") == "no");
  }
  SECTION("the handle need not be an initializer's first input") {
    s.Edit(table +
           "def f {return a}; init = StatefulPartitionedCall(k, t) Tin=[string,resource] f=@f;"
           "initializer init");
    CHECK(s.Ready("y") == "yes");
  }
  SECTION("an initializer waits for its control inputs") {
    s.Edit(table + "i = Identity(r); init = InitializeTableV2(t, k, ^i); initializer init");
    CHECK(s.Ready("y") == "no");
  }
  SECTION("a table waits for all its initializers") {
    s.Edit(table + "a = InitializeTableV2(t, r); b = InitializeTableV2(t, k); initializer a b");
    CHECK(s.Ready("y") == "no");
  }
  SECTION("a handle may be a ref") {
    s.Edit(table + "t = HashTable; init = InitializeTable(t, k, k); initializer init");
    CHECK(s.Ready("y") == "yes");
  }
}

}  // namespace
}  // namespace phasor::testing
