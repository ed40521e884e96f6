
#include <algorithm>
#include <format>
#include <set>

#include "engine/questions/describe.h"
#include "engine/questions/lineage.h"
#include "tests/engine/lineage/program.h"
#include "tests/engine/support/random_editor.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

constexpr std::string_view kInputs =
    "a = Placeholder; b = Placeholder; c = Placeholder; input a a:0; input b b:0; input c c:0;"
    "v = VarHandleOp";

std::string Precise(Engine& engine, std::string_view target) {
  const auto inputs = Attempt([&] { return GetInputs(engine, target, true); });
  return inputs ? Spaced(std::vector<std::string>(inputs->begin(), inputs->end()))
                : std::string(KindName(inputs.error().kind));
}

using Names = std::set<std::string>;

Names operator|(Names a, const Names& b) {
  a.insert(b.begin(), b.end());
  return a;
}

/// For each output.
using Reached = std::array<Names, Program::kWidth>;

/// Runs each function anew at each call, and each loop until nothing changes.
class Model {
 public:
  explicit Model(const Program& program) : program_(program) {}

  std::vector<Reached> Run(const Body& body, std::span<const Names> arguments) const {
    std::vector<Reached> ops(body.ops.size());
    for (int i = 0; i < Program::kWidth; ++i) ops[i].fill(arguments[i]);
    for (std::size_t i = Program::kWidth; i < ops.size(); ++i) {
      std::vector<Names> data;
      // Nothing here writes or can be dead, so no control edge can affect a value.
      for (const Ref ref : body.ops[i].inputs) {
        if (ref.port >= 0) data.push_back(ops[ref.op][ref.port]);
      }
      ops[i] = Apply(body.ops[i], data);
    }
    return ops;
  }

 private:
  Reached Call(int function, std::span<const Names> arguments) const {
    const Body& body = program_.bodies[function];
    const std::vector<Reached> ops = Run(body, arguments);
    Reached out;
    for (int k = 0; k < Program::kWidth; ++k)
      out[k] = ops[body.returns[k].op][body.returns[k].port];
    return out;
  }

  Reached Loop(const Op& op, std::vector<Names> data) const {
    Reached out;
    for (std::vector<Names> last; std::exchange(last, data) != data;) {
      const Reached condition = Call(op.functions[0], last);
      const Reached body = Call(op.functions[1], last);
      for (int k = 0; k < Program::kWidth; ++k) out[k] = data[k] = data[k] | body[k] | condition[0];
    }
    return out;
  }

  Reached Apply(const Op& op, const std::vector<Names>& data) const {
    if (op.type == "While") return Loop(op, data);
    Reached out;
    const bool selects = op.functions.size() == 2;
    if (selects) out.fill(data[0]);
    for (const int function : op.functions) {
      const Reached branch = Call(function, std::span(data).subspan(selects ? 1 : 0));
      for (std::size_t k = 0; k < out.size(); ++k) out[k] = out[k] | branch[k];
    }
    if (!op.functions.empty()) return out;
    for (const Names& names : data) out.fill(out.back() | names);
    if (op.type == "IdentityN") std::ranges::copy(data, out.begin());
    return out;
  }

  const Program& program_;
};

TEST_CASE("precise inputs equal a brute-force model's under random edits") {
  int narrower = 0;
  for (std::uint32_t seed = 0; seed < 25; ++seed) {
    Program program(seed);
    Scenario s;
    s.engine = program.Build();
    for (int step = 0; step < 12; ++step) {
      const std::vector<Reached> expected =
          Model(program).Run(program.graph(), std::vector<Names>{{"in0"}, {"in1"}, {"in2"}});
      for (const Ref ref : program.Tensors()) {
        if (program.Below(3) == 0) continue;  // Leaves some results out of date.
        const std::string tensor = Spelling().Tensor(ref);
        const Names& names = expected[ref.op][ref.port];
        CAPTURE(seed, step, tensor);
        REQUIRE(Precise(s.engine, tensor) == Spaced({names.begin(), names.end()}));
        narrower += GetInputs(s.engine, tensor, false).size() > names.size() ? 1 : 0;
      }
      const int body = program.Below(program.bodies.size());
      program.Redraw(body);
      program.Write(s.engine, body);
      if (step % 4 == 0) s.Restart();
    }
    REQUIRE(s.engine.CheckInvariants());
  }
  CHECK(narrower > 100);
}

TEST_CASE("with loops and tables, precise inputs and tft keys equal a fresh engine's") {
  for (std::uint32_t seed = 0; seed < 40; ++seed) {
    RandomEditor editor(seed, 14);
    Scenario s;
    std::string history;
    for (int step = 0; step < 120; ++step) {
      const std::string batch = editor.NextBatch(s.engine);
      history += batch + "\n";
      CAPTURE(seed, history);
      s.Try(batch);
      if (editor.OneIn(20)) s.Restart();
      if (!editor.OneIn(3)) continue;
      Engine fresh = FreshCopy(s.engine);
      for (const std::string_view node : GetOrder(fresh)) {
        CAPTURE(node);
        REQUIRE(Precise(s.engine, node) == Precise(fresh, node));
        const auto precise = Attempt([&] { return GetInputs(s.engine, node, true); });
        if (!precise) continue;
        REQUIRE(std::ranges::includes(GetInputs(s.engine, node, false), *precise));
        REQUIRE(GetFingerprint(s.engine, node, Scheme::kTft) ==
                GetFingerprint(fresh, node, Scheme::kTft));
      }
    }
  }
}

TEST_CASE("a control edge affects no value, unless its source may be dead") {
  Scenario s(kInputs);
  Define(s.engine, "f(x, y, z) {check = Assert(z) | return x y | control check}");
  s.Edit("call = StatefulPartitionedCall(a, b, c) f=@f; after = Identity(call:0, ^call)");
  CHECK(Precise(s.engine, "call:0") == "a");
  CHECK(Precise(s.engine, "after") == "a");
  CHECK(Precise(s.engine, "call") == "a b c");
  s.Edit("output out after:0");
  CHECK(Spaced(GetUnusedInputs(s.engine, true).unused) == "b c");
  CHECK(GetUnusedInputs(s.engine, false).unused.empty());

  s.Edit("fork = Switch(a, b); pivot = Identity(fork:1); k = Const(^pivot); group = NoOp(^call)");
  CHECK(Precise(s.engine, "k:0") == "b");
  CHECK(Precise(s.engine, "group") == "a b c");
}

TEST_CASE("inputs that only analyzers read are told from unused ones") {
  Scenario s(kInputs);
  s.Edit("mean = Placeholder; replacement mean:0 b:0; y = Sub(a, mean); output y y:0");
  const UnusedInputs found = GetUnusedInputs(s.engine, true);
  CHECK(Spaced(found.unused) == "c");
  CHECK(Spaced(found.analysis_only) == "b");
}

TEST_CASE("precise inputs follow what is written to a resource") {
  Scenario s(kInputs);
  Define(s.engine, "store(h, x, y) {w = AssignVariableOp(h, x) | return y}");
  Define(s.engine, "fetch(h, y) {r = ReadVariableOp(h) | return r y}");
  SECTION("from one call to a later one, with only a data edge between them") {
    s.Edit("first = store(v, a, b); second = fetch(v, first)");
    CHECK(Precise(s.engine, "second:0") == "a");
    CHECK(Precise(s.engine, "second:1") == "b");
  }
  SECTION("under a condition") {
    s.Edit("first = If(c, v, a, b) then_branch=@store else_branch=@store; r = fetch(v, first)");
    CHECK(Precise(s.engine, "r:0") == "a c");
  }
  SECTION("from one turn of a loop to the next") {
    Define(s.engine, "forever(h, x, y) {yes = Const | return yes}");
    Define(s.engine,
           "turn(h, x, y) {r = ReadVariableOp(h) | w = AssignVariableOp(h, x, ^r) | return h x r}");
    s.Edit("once = turn(v, a, b); loop = While(v, a, b) cond=@forever body=@turn");
    CHECK(Precise(s.engine, "once:2") == "a");  // The next run reads it.
    CHECK(Precise(s.engine, "loop:2") == "a b");
    CHECK(Precise(s.engine, "loop:1") == "a");
  }
  SECTION("but not to another") {
    s.Edit("u = VarHandleOp; first = store(u, a, b); second = fetch(v, first, ^first)");
    CHECK(Precise(s.engine, "second:0").empty());
    s.Edit(R"(u = VarHandleOp shared_name="one"; v = VarHandleOp shared_name="one")");
    CHECK(Precise(s.engine, "second:0") == "a");
  }
  SECTION("or by an unknown op") {
    Define(s.engine, "store(h, x, y) {w = Mystery(x) | return y}");
    s.Edit("first = store(v, a, b); second = fetch(v, first)");
    CHECK(Precise(s.engine, "second:0") == "a");
  }
  SECTION("but a lookup writes nothing") {
    Define(s.engine, "store(h, x, y) {w = LookupTableFindV2(h, x) | return y}");
    s.Edit("first = store(v, a, b); second = fetch(v, first)");
    CHECK(Precise(s.engine, "second:0").empty());
  }
}

TEST_CASE("what cannot be seen through depends on all its inputs") {
  Scenario s(kInputs);
  Define(s.engine, "first(x, y) {return x}");
  Define(s.engine, "broken(x, y) {return x nowhere}");
  s.Edit("m = MapDefun(a, b) f=@first; u = Mystery(a, b); d = broken(a, b); k = first(a, b)");
  for (const char* target : {"m:0", "u:0", "d:0"}) CHECK(Precise(s.engine, target) == "a b");
  CHECK(Precise(s.engine, "k:0") == "a");
  s.Edit("undef first");
  CHECK(Precise(s.engine, "k:0") == "a b");
}

TEST_CASE("precise inputs see through recursion and v1 loops in bodies") {
  Scenario s(kInputs);
  Define(s.engine, "stop(x, y, z) {return x}");
  Define(s.engine,
         "turn(x, y, z) {k = Const | r = If(k, y, x, z) then_branch=@stop else_branch=@turn | "
         "return r}");
  Define(s.engine,
         "old(x, y, z) {m = Merge(x, n) | p = Mul(m, y) | n = NextIteration(p) | return m z}");
  s.Edit("r = turn(a, b, c); o = old(a, b, c)");
  CHECK(Precise(s.engine, "r:0") == "a b");
  CHECK(Precise(s.engine, "o:0") == "a b");
  CHECK(Precise(s.engine, "o:1") == "c");
}

TEST_CASE("editing a function recomputes only its callers, and a restart nothing") {
  Scenario s(kInputs);
  Define(s.engine, "f(x, y) {return x}");
  Define(s.engine, "g(x, y) {return y}");
  s.Edit("p = f(a, b); q = g(a, b); r = Add(q, c); both = Add(p, r)");
  const auto ask = [&] {
    s.Recomputed();
    return Precise(s.engine, "both");
  };
  CHECK(ask() == "a b c");
  Define(s.engine, "f(x, y) {return y}");
  CHECK(ask() == "b c");
  CHECK(s.Recomputed() == 3);  // f, p and both.
  s.Restart();
  CHECK(ask() == "b c");
  CHECK(s.Recomputed() == 0);
}

TEST_CASE("functions that each call the last one twice are analyzed once each") {
  constexpr int kDepth = 3000;
  Scenario s(kInputs);
  Define(s.engine, "f0(x, y) {return y x}");
  for (int i = 1; i <= kDepth; ++i) {
    Define(s.engine, std::format("f{0}(x, y) {{p = PartitionedCall(x, y) f=@f{1} | "
                                 "q = PartitionedCall(p:0, p:1, ^p) f=@f{1} | return q:0 q:1}}",
                                 i, i - 1));
  }
  s.Edit(std::format("top = PartitionedCall(a, b) f=@f{}", kDepth));
  CHECK(Precise(s.engine, "top:0") == "a");
  CHECK(GetFingerprint(s.engine, "top:0", Scheme::kTft).has_value());
  CHECK(s.Fingerprint("top:0") != s.Fingerprint("top:1"));
}

}  // namespace
}  // namespace phasor::testing
