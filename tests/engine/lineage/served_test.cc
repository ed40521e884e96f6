#include <algorithm>
#include <array>
#include <format>
#include <map>

#include "engine/base/threshold.h"
#include "engine/diff/model_diff.h"
#include "engine/questions/describe.h"
#include "engine/questions/lineage.h"
#include "engine/questions/model.h"
#include "engine/questions/structure.h"
#include "engine/served/locate.h"
#include "engine/served/served.h"
#include "tests/engine/lineage/program.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

constexpr std::string_view kFedGraph =
    "a = Placeholder; b = Placeholder; input a a:0; input b b:0; v = VarHandleOp; u = VarHandleOp";

/// The name that it stands for, or the error.
std::string Located(Engine& engine, std::string_view typed) {
  const auto name = Attempt([&] { return Locate(engine, typed).name; });
  return name ? *name : std::format("{}: {}", KindName(name.error().kind), name.error().message);
}

std::string InputsBehind(Engine& engine, std::string_view target) {
  const auto inputs = GetInputs(engine, target, true);
  return Spaced({inputs.begin(), inputs.end()});
}

std::map<std::string, std::uint64_t> ServedOps(Engine& engine) {
  std::map<std::string, std::uint64_t> counts;
  for (const auto& [op, nodes] : SummarizeModel(engine).ops) counts[op] = nodes;
  return counts;
}

/// Each node's definition and fingerprint, by its name.
std::map<std::string, std::string> ServedNodes(Engine& engine) {
  served::CarryContents(engine);
  Engine& inner = served::ServedGraphOf(engine).engine();
  std::map<std::string, std::string> nodes;
  for (const std::string_view node : GetOrder(inner)) nodes[std::string(node)];
  for (auto& [name, text] : nodes) {
    text = DescribeNode(inner, name).node_def + GetFingerprint(inner, name, Scheme::kSound).value();
  }
  return nodes;
}

std::string ChangedOutputs(const ModelDiff& diff) {
  std::vector<std::string> targets;
  targets.reserve(diff.changed_outputs.size());
  for (const Difference& output : diff.changed_outputs) targets.push_back(output.target);
  return Spaced(targets);
}

using Numbers = std::array<std::uint64_t, Program::kWidth>;

/// Runs a body on numbers, where each op hashes its inputs and a loop takes three turns at most.
std::vector<Numbers> Evaluate(const Program& program, const Body& body, const Numbers& arguments) {
  const auto call = [&](int function, const Numbers& given) {
    const Body& callee = program.bodies[function];
    const std::vector<Numbers> ops = Evaluate(program, callee, given);
    Numbers results{};
    for (int k = 0; k < Program::kWidth; ++k) {
      results[k] = ops[callee.returns[k].op][callee.returns[k].port];
    }
    return results;
  };
  std::vector<Numbers> ops(body.ops.size());
  for (int i = 0; i < std::ssize(ops); ++i) {
    const Op& op = body.ops[i];
    std::vector<std::uint64_t> data;
    for (const Ref ref : op.inputs) {
      if (ref.port >= 0) data.push_back(ops[ref.op][ref.port]);
    }
    Numbers& out = ops[i];
    if (i < Program::kWidth) {
      out.fill(arguments[i]);
    } else if (op.functions.empty() && op.type != "IdentityN") {
      for (int k = 0; k < Program::kWidth; ++k) {
        out[k] = Hash64(BytesOfAll<std::uint64_t>(data), Mix(Hash64(op.type), op.n, k));
      }
    } else {
      std::ranges::copy(std::span(data).last(Program::kWidth), out.begin());
      if (op.type == "While") {
        for (int turn = 0; turn < 3 && call(op.functions[0], out)[0] % 4 != 0; ++turn) {
          out = call(op.functions[1], out);
        }
      } else if (!op.functions.empty()) {
        out = call(op.functions[data.front() % op.functions.size()], out);
      }
    }
  }
  return ops;
}

Program WithOutputs(std::uint32_t seed, Engine& engine) {
  Program program(seed);
  engine = program.Build();
  Batch batch;
  for (const Ref ref : program.Tensors()) {
    const std::string tensor = Spelling().Tensor(ref);
    batch.Declare({.outputs = {{std::format("out{}_{}", ref.op, ref.port), {tensor}}}});
  }
  OrRefuse(engine.Apply(batch.bytes()));
  return program;
}

TEST_CASE("a name is a top-level node, else an inner one, else a layer") {
  Scenario s(kFedGraph);
  Define(s.engine, "shared(x) {twice = Neg(x) | return twice}");
  Define(
      s.engine,
      "net(x, y) {net/pool_1/k = Const | net/pool_1/Mean = Mean(x, net/pool_1/k) | "
      "net/fork/p = Abs(net/pool_1/Mean) | net/fork/q = Neg(y) | a = Add(net/fork/p, net/fork/q) "
      "| left = shared(a) | right = shared(left) | unread = Exp(x) | return right}");
  s.Edit("call = PartitionedCall(a, b) f=@net; output y call:0");

  CHECK(Located(s.engine, "net/fork/p") == "net/fork/p");
  CHECK(&Locate(s.engine, "a").engine == &s.engine);
  CHECK(InputsBehind(s.engine, "call/a") == "a b");
  for (const char* layer : {"net/pool_1", "pool_1", "pool", "net/pool", "pool:0"}) {
    CHECK(Located(s.engine, layer) == "net/pool_1/Mean:0");
  }
  CHECK(InputsBehind(s.engine, "pool") == "a");
  CHECK(Located(s.engine, "fork") ==
        "usage: 'fork' could be 2 tensors; name one of them: net/fork/p:0, net/fork/q:0");
  CHECK(Located(s.engine, "twice") ==
        "usage: 'twice' could be 2 nodes; name one of them: left/twice, right/twice");
  CHECK(Located(s.engine, "unread").starts_with("unknown-node"));
  CHECK(Located(s.engine, "net/fork/pp").ends_with("did you mean 'net/fork/p'?"));
  CHECK(Spaced(FindInner(s.engine, "right/twice").path) == "call right twice");
  CHECK(TopologyView::Make(s.engine, {}).NeighborsOf("left/twice")->fanout ==
        std::vector<std::string_view>{"right/twice"});
}

TEST_CASE("bodies lie under their node's name, and count once for each node") {
  Scenario s(kFedGraph);
  Define(s.engine, "yes(x, y) {r = Relu(x) | return r y}");
  Define(s.engine, "no(x, y) {r = Tanh(y) | return r y}");
  Define(s.engine, "more(x, y) {go = Less(x, x) | return go}");
  Define(s.engine, "turn(x, y) {loop/step = Neg(x) | return y loop/step}");
  s.Edit(
      "pick = If(a, a, b) then_branch=@yes else_branch=@no;"
      "again = If(a, pick, b) then_branch=@yes else_branch=@yes;"
      "loop = While(a, b) cond=@more body=@turn; output p again:0; output q loop:0");
  const std::map<std::string, std::uint64_t> expected = {
      {"If", 2},   {"Less", 1}, {"Neg", 1},  {"Placeholder", 2},
      {"Relu", 3}, {"Tanh", 1}, {"While", 1}};
  CHECK(ServedOps(s.engine) == expected);
  CHECK(InputsBehind(s.engine, "pick/else_branch/r") == "b");
  CHECK(InputsBehind(s.engine, "loop/step") == "a b");
  CHECK(FindInner(s.engine, "loop/go").in_body);
}

TEST_CASE("an inner node is ready when what reaches it is") {
  Scenario s(kFedGraph);
  Define(s.engine, "f(x, m) {early = Neg(x) | late = Sub(early, m) | return late}");
  s.Edit("mean = Placeholder; replacement mean:0 a:0; call = f(a, mean); output y call:0");
  CHECK(s.Ready("early") == "yes");
  CHECK(s.Ready("late") == "no");
  s.Edit("replace mean:0");
  CHECK(s.Ready("late") == "yes");
}

TEST_CASE("recursive and exponentially nested functions are opened once") {
  constexpr int kDepth = 60;
  const auto nested = [&](std::string_view innermost) {
    Scenario s(kFedGraph);
    Define(s.engine, std::format("f0(x) {{core = {}(x) | return core}}", innermost));
    for (int i = 1; i <= kDepth; ++i) {
      Define(s.engine, std::format("f{0}(x) {{p = f{1}(x) | q = f{1}(p) | return q}}", i, i - 1));
    }
    Define(s.engine, "self(x) {down = Abs(x) | r = self(down) | return r}");
    s.Edit(std::format("top = f{}(a); r = self(b); output y top:0; output z r:0", kDepth));
    return s;
  };
  const LowThresholds low;
  Scenario s = nested("Neg");
  CHECK(ServedOps(s.engine).at("Neg") == std::uint64_t{1} << kDepth);
  CHECK(ServedOps(s.engine).at("Abs") == 1);
  CHECK(InputsBehind(s.engine, "core") == "a");
  Scenario other = nested("Exp");
  CHECK(ChangedOutputs(DiffModels(s.engine, other.engine)) == "@y");
}

TEST_CASE("a served graph that follows random edits equals a fresh one") {
  for (std::uint32_t seed = 0; seed < 12; ++seed) {
    Scenario s;
    Program program = WithOutputs(seed, s.engine);
    for (int step = 0; step < 6; ++step) {
      CAPTURE(seed, step);
      Engine fresh = FreshCopy(s.engine);
      REQUIRE(ServedNodes(s.engine) == ServedNodes(fresh));
      // Opening the calls gives what the summaries of the functions give.
      Engine& inner = served::ServedGraphOf(s.engine).engine();
      for (const NamedTensors& output : GetSignature(s.engine).outputs) {
        REQUIRE(InputsBehind(inner, "@" + output.name) ==
                InputsBehind(s.engine, "@" + output.name));
      }
      const int body = program.Below(program.bodies.size());
      program.Redraw(body);
      program.Write(s.engine, body);
    }
    REQUIRE(s.engine.CheckInvariants());
  }
}

TEST_CASE("editing a function recomputes only what it feeds in the served graph") {
  Scenario s(kFedGraph);
  Define(s.engine, "f(x) {f1 = Neg(x) | f2 = Abs(f1) | return f2}");
  Define(s.engine, "g(x) {g1 = Neg(x) | g2 = Abs(g1) | g3 = Exp(g2) | return g3}");
  s.Edit("p = f(a); q = g(b); output p p:0; output q q:0");
  const auto ask = [&] {
    for (const char* node : {"f2", "g3"}) GetSources(s.engine, node, false);
    Meter& meter = served::ServedGraphOf(s.engine).engine().state().meter;
    return std::exchange(meter.recomputed, 0);
  };
  CHECK(ask() > 5);
  Define(s.engine, "f(x) {f1 = Neg(x) | f2 = Sqrt(f1) | return f2}");
  CHECK(ask() == 1);
  CHECK(ask() == 0);
}

TEST_CASE("a diff of served graphs follows values, and not the edges that only order reads") {
  const auto model = [](std::string_view body) {
    Scenario s(kFedGraph);
    Define(s.engine, std::format("f(x, y, v, u) {{{}}}", body));
    s.Edit("call = f(a, b, v, u); output p call:0; output q call:1");
    return s;
  };
  const auto diff = [&](std::string_view before, std::string_view after) {
    Scenario first = model(before);
    Scenario second = model(after);
    return DiffModels(first.engine, second.engine);
  };
  const auto with = [](std::string_view first, std::string_view rest) {
    return std::format("{} | {}", first, rest);
  };

  SECTION("a changed attribute is named, with both values") {
    constexpr std::string_view kRest =
        "look = LookupTableFindV2(v, top/k) | all = NoOp(^look) | p = Identity(look, ^all) | "
        "q = Identity(y, ^all) | return p q | control look";
    const ModelDiff found =
        diff(with("top/k = TopK(x) k=5", kRest), with("top/k = TopK(x) k=6", kRest));
    CHECK(Spaced(found.changed) == "top/k");
    REQUIRE(found.changes.size() == 1);
    const auto& [node, layer, attribute, before, after] = found.changes.front();
    CHECK(Spaced({layer, attribute, before, after}) == "top k 5 6");
    CHECK(ChangedOutputs(found) == "@p");
    CHECK(found.served_differs);
  }
  SECTION("a write counts for the readers of its resource alone") {
    constexpr std::string_view kRest =
        "r = ReadVariableOp(v) | s = ReadVariableOp(u) | w = AssignVariableOp(v, k, ^r) | "
        "p = Identity(r, ^w) | q = Identity(s, ^w) | return p q | control w";
    const ModelDiff found = diff(with("k = Const n=1", kRest), with("k = Const n=2", kRest));
    REQUIRE(ChangedOutputs(found) == "@p");
    CHECK(Spaced(found.changed_outputs.front().causes) == "k");
  }
  SECTION("and so does whether it comes before the read") {
    CHECK(ChangedOutputs(
              diff("r = ReadVariableOp(v) | w = AssignVariableOp(v, x, ^r) | return r y",
                   "w = AssignVariableOp(v, x) | r = ReadVariableOp(v, ^w) | return r y")) == "@p");
  }
  SECTION("a node in another's place changes none of its readers") {
    const ModelDiff found = diff("d/Relu = Relu(x) | e = Neg(d/Relu) | return e y",
                                 "d/Tanh = Tanh(x) | e = Neg(d/Tanh) | return e y");
    CHECK(Spaced(found.added) + " " + Spaced(found.removed) == "d/Tanh d/Relu");
    CHECK(found.changed.empty());
    CHECK(ChangedOutputs(found) == "@p");
  }
}

TEST_CASE("an analyzer counts for the lookup that awaits its result, and for no other output") {
  const auto trace = [](std::string_view analyzer) {
    return Scenario(std::format(
        "{}; file = Const; replacement file:0 a:0 as {}; path = Identity(file);"
        "look = LookupTableFindV2(v, a, ^path); all = NoOp(^look); id = Identity(look, ^all);"
        "y = Identity(b, ^all); output id id:0; output y y:0",
        kFedGraph, analyzer));
  };
  Scenario before = trace("top5");
  Scenario after = trace("top6");
  const ModelDiff diff = DiffModels(before.engine, after.engine);
  CHECK(ChangedOutputs(diff) == "@id");
  CHECK(Spaced(diff.kept_outputs) == "@y");
  CHECK(diff.phases == std::array<std::uint32_t, 2>{1, 1});
  REQUIRE(diff.changes.size() == 1);
  CHECK(diff.changes.front().before + " " + diff.changes.front().after == "top5 top6");
}

TEST_CASE("a diff of served graphs keeps an output only if a slow evaluation agrees") {
  int changed = 0;
  int narrowed = 0;
  for (std::uint32_t seed = 0; seed < 40; ++seed) {
    Engine before;
    Engine after;
    const Program old_program = WithOutputs(seed, before);
    Program program = WithOutputs(seed, after);
    const int body = program.Below(program.bodies.size());
    program.Redraw(body);
    program.Write(after, body);
    const ModelDiff diff = DiffModels(before, after);
    for (const Ref ref : program.Tensors()) {
      const std::string target = std::format("@out{}_{}", ref.op, ref.port);
      CAPTURE(seed, target);
      const bool kept = std::ranges::contains(diff.kept_outputs, target);
      for (std::uint64_t run = 0; kept && run < 4; ++run) {
        const Numbers fed = {Mix(run, 0), Mix(run, 1), Mix(run, 2)};
        REQUIRE(Evaluate(old_program, old_program.graph(), fed)[ref.op][ref.port] ==
                Evaluate(program, program.graph(), fed)[ref.op][ref.port]);
      }
      changed += kept ? 0 : 1;
      narrowed += kept && GetFingerprint(before, target, Scheme::kSound) !=
                              GetFingerprint(after, target, Scheme::kSound);
    }
  }
  CHECK(changed > 50);
  CHECK(narrowed > 50);
}

}  // namespace
}  // namespace phasor::testing
