// control and asserts.
#include "tests/engine/rewrite/fixture.h"

namespace phasor::testing {
namespace {

const RewriteOptions kControlPass = {{"control"}};

TEST_CASE("control removes edges that order nothing, and what they protected") {
  Rewriting s(R"(
    x = Placeholder; v = VarHandleOp; read = ReadVariableOp(v); all = NoOp(^read, ^x)
    copy = Identity(read, ^all); free = Identity(x); y = Add(free, copy, ^all); output y y:0)");
  CHECK(s.Run(kControlPass) ==
        "free=Identity(x) read=ReadVariableOp(v) v=VarHandleOp x=Placeholder y=Add(free,read)");
  s.Run(kControlPass);
  CHECK_FALSE(s.report.changed);
}

TEST_CASE("control keeps each edge that orders something") {
  const std::string graph = GENERATE(
      // A write before a read, and a read before a write.
      "v = VarHandleOp; w = AssignVariableOp(v, x); n = NoOp(^w); y = ReadVariableOp(v, ^n)",
      "v = VarHandleOp; r = ReadVariableOp(v); c = Neg(x, ^r); y = AssignVariableOp(v, c)",
      "v = VariableV2; r = Neg(v); y = Assign(v, x, ^r)",
      // Checks.
      "a = Assert(x); y = Neg(x, ^a)", "e = EnsureShape(x); y = Neg(x, ^e)",
      // A branch and a loop.
      "s = Switch(x, x); pivot = Identity(s:1); y = Const(^pivot)", "e = Enter(x); y = Const(^e)",
      // A group that is run by name, a replacement, and an op that may do anything.
      "a = Neg(x); inner = NoOp(^a); y = NoOp(^inner)",
      "m = Placeholder; replacement m:0 x:0; y = Neg(x, ^m)", "u = Unheard(x); y = Neg(x, ^u)");
  INFO(graph);
  Rewriting s("x = Placeholder; " + graph + "; output y y");
  s.Run(kControlPass);
  CHECK_FALSE(s.report.changed);
}

TEST_CASE("asserts keeps the order that a check passed on") {
  Rewriting s(R"(
    x = Placeholder; v = VarHandleOp; w = AssignVariableOp(v, x); ok = IsFinite(x)
    a = Assert(ok, ^w); y = ReadVariableOp(v, ^a); output y y:0)");
  CHECK(s.Run({{"asserts"}}) ==
        "a=NoOp(^w) v=VarHandleOp w=AssignVariableOp(v,x) x=Placeholder y=ReadVariableOp(v,^a)");
}

TEST_CASE("a check that is fetched keeps its name") {
  Rewriting s("x = Placeholder; y = CheckNumerics(x) T=float; a = Assert(x)");
  CHECK(s.Run({{"asserts"}, {"y", "a"}}) == "a=NoOp x=Placeholder y=Identity(x)");
}

}  // namespace
}  // namespace phasor::testing
