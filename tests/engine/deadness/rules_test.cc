#include "engine/tensorflow/constant.h"
#include "tests/engine/deadness/answers.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

std::string With(const std::string& nodes) {
  return "x = Placeholder; p = Placeholder; q = Placeholder; P = Switch(x, p); Q = Switch(x, q);" +
         nodes;
}

bool Begins(const std::string& text, const std::string& start) {
  UNSCOPED_INFO(text);
  return text.starts_with(start);
}

void PutConstant(Scenario& s, std::string_view name, tf::DataType type, std::string_view json) {
  const std::string details = tf::ConstDetails("", OrRefuse(tf::TensorFromJson(type, json)));
  Batch batch;
  batch.Put(name, {"Const", details}, {});
  OrRefuse(s.engine.Apply(batch.bytes()));
}

TEST_CASE("a mismatch says which inputs differ, and when") {
  Scenario s(With("t = Neg(P:1); sum = Add(t, x); late = Neg(x, ^t); fine = Neg(x, ^P)"));
  CHECK(Mismatched(s.engine) == "late sum");
  CHECK(Explained(s.engine, "sum") == "x:0 [true] without t:0 [p] when !p");
  CHECK(Explained(s.engine, "late") == "x:0 [true] without ^t [p] when !p");
  CHECK(Explained(s.engine, "fine").starts_with("usage: 'fine' has no mismatch"));
  CHECK(Predicate(s.engine, "nothing").starts_with("unknown-node"));
}

TEST_CASE("predicates are short") {
  Scenario s(
      With("r = Placeholder; R = Switch(x, r); any = Merge(Q, R:1); both = Add(P:1, any);"
           "all = Merge(P, P:1); never = Add(P, P:1); got = _Recv(^never); lone = _Recv;"
           "trigger = ControlTrigger(^never); i = Unpack(x); N = _SwitchN(x, i:1) num_outs=3"));
  CHECK(Predicate(s.engine, "P:0") == "!p");
  CHECK(Predicate(s.engine, "P") == "true");
  const std::string both = Predicate(s.engine, "both");
  CHECK((both == "p & (!q | r)" || both == "p & (r | !q)"));
  CHECK(Predicate(s.engine, "all") == "true");
  CHECK(Predicate(s.engine, "got") == "false");
  CHECK(Predicate(s.engine, "lone") == "received(lone)");
  CHECK(Predicate(s.engine, "trigger") == "true");
  CHECK(Predicate(s.engine, "N:1") == "i:1 == 1");
  CHECK(Predicate(s.engine, "N:2") == "i:1 != 0 & i:1 != 1");
}

TEST_CASE("a selector is followed through Identity, to a constant too") {
  Scenario s(
      With("a = Identity(p); b = Identity(a); B = Switch(x, b); sum = Add(P:1, B:1);"
           "N = _SwitchN(x, q) num_outs=3"));
  CHECK(Mismatched(s.engine).empty());
  PutConstant(s, "p", tf::DataType::kBool, "true");
  CHECK(Predicate(s.engine, "B:1") == "true");
  PutConstant(s, "p", tf::DataType::kBool, "false");
  CHECK(Predicate(s.engine, "B:1") == "false");
  for (const auto& [index, taken] : {std::pair("1", "N:1"), {"7", "N:2"}, {"-1", "N:2"}}) {
    PutConstant(s, "q", tf::DataType::kInt32, index);
    CHECK(Predicate(s.engine, taken) == "true");
    CHECK(Predicate(s.engine, "N:0") == "false");
  }
}

TEST_CASE("the signature changes nothing") {
  Scenario s(With("t = Neg(P:1); u = Neg(t); sum = Add(u, x); same = Add(u, P:1)"));
  s.Edit("input fed t:0; replacement u:0 x:0; replacement P:1 q:0");
  CHECK(Mismatched(s.engine) == "sum");
  s.Edit("t = Neg(x)");
  CHECK(Mismatched(s.engine) == "same");
}

TEST_CASE("nested loops end as live as they began") {
  Scenario s(With(WhileLoop("a", "P:1", "b_exit") + WhileLoop("b", "a_value", "c_exit") +
                  WhileLoop("c", "b_value") + "sum = Add(a_exit, P:1)"));
  CHECK(Mismatched(s.engine).empty());
  CHECK(Predicate(s.engine, "a_exit") == "p");
  CHECK(Predicate(s.engine, "c_value") == "p & a_go & b_go & c_go");
}

TEST_CASE("a constant Enter agrees with a loop's Merge, but not with its body") {
  Scenario s(With(WhileLoop("w", "x", "step") + "k = Enter(x) frame_name=\"w\" is_constant=true;"
                                                "step = Mul(w_value, k)"));
  s.Edit("w_test = Less(w_merge, k)");
  CHECK(Mismatched(s.engine) == "step");
  CHECK(Explained(s.engine, "step") == "k:0 [true] without w_value:0 [w_go] when !w_go");

  SECTION("unless another variable keeps the loop going") {
    s.Edit("e = Enter(x) frame_name=\"w\"; m = Merge(e, n); n = NextIteration(m)");
    CHECK(Mismatched(s.engine) == "step w_test");
    CHECK(Predicate(s.engine, "w_merge") == "held(w_go)");
  }
}

TEST_CASE("what is live in only one iteration differs from the loop variable") {
  Scenario s(With(WhileLoop("w", "x") +
                  "first = Add(w_enter, w_merge); last = Add(w_switch, w_merge);"
                  "k = Enter(x) frame_name=\"w\" is_constant=true; leaving = Add(w_switch, k);"
                  "result = Neg(w_switch); outer = Add(result, k)"));
  // TensorFlow rules out a mismatch at `outer`, but fusing there would still kill an output.
  CHECK(Mismatched(s.engine) == "first last leaving");
  CHECK(Predicate(s.engine, "w_enter") == "first_iteration()");
  s.Edit("copy = Neg(k)");
  CHECK(Verdict(s.engine, {"copy", "outer"}).starts_with("'copy' would be killed"));
}

TEST_CASE("a variable that dies at once differs from one that goes on") {
  Scenario s(With(WhileLoop("w", "x") +
                  "e = Enter(x) frame_name=\"w\"; m = Merge(e, n); s = Switch(w_value, w_go);"
                  "never = Add(s:1, w_switch); n = NextIteration(never);"
                  "k = Enter(x) frame_name=\"w\" is_constant=true; sum = Add(m, k)"));
  CHECK(Mismatched(s.engine) == "never s sum");
}

TEST_CASE("a Merge notices that its input has become a NextIteration") {
  Scenario s(With(WhileLoop("w", "x") + "e = Enter(x) frame_name=\"w\"; n = Neg(w_value);"
                                        "m = Merge(e, n)"));
  CHECK(Predicate(s.engine, "m") != "true");
  s.Edit("n = NextIteration(w_value)");
  CHECK(Predicate(s.engine, "m") == "true");
}

TEST_CASE("a frame without a loop passes conditions through") {
  Scenario s(
      With("e = Enter(x) frame_name=\"f\"; k = Enter(p) frame_name=\"f\" is_constant=true;"
           "s = Switch(e, k); no = Exit(s); yes = Exit(s:1); m = Merge(no, yes); sum = Add(m, x)"));
  CHECK(Mismatched(s.engine).empty());
  CHECK(Predicate(s.engine, "yes") == "last(k)");
}

TEST_CASE("bad control flow is refused with its cause, until it is mended") {
  using Case = std::tuple<std::string, std::string, std::string>;
  const std::vector<Case> cases = {
      {"bad = Add(w_value, x); below = Add(bad, w_value)", "remove below; remove bad",
       "'bad' has inputs from different frames: 'w_value' is in frame 'w', but 'x' is in no frame; "
       "pass a value into a loop through an Enter, and out of it through an Exit"},
      {"w_next = NextIteration(w_exit)", "w_next = NextIteration(w_value)",
       "'w_merge' has inputs from different frames"},
      {"bad = Enter(x)", "remove bad", "the Enter 'bad' names no frame"},
      {"bad = Switch(x)", "remove bad", "the Switch 'bad' has no selector"},
      {"bad = _SwitchN(x, p)", "remove bad", "the _SwitchN 'bad' has no outputs"},
      {"disconnect w_enter w_merge", "connect w_enter w_merge",
       "the Merge 'w_merge' reads only a NextIteration"},
      {"n = NextIteration(w_value); connect n w_merge", "disconnect n w_merge",
       "the Merge 'w_merge' has more than one input from a NextIteration"},
      {"bad = LoopCond(w_test)", "remove bad; LoopCounter = LoopCond(w_test)",
       "the LoopCond nodes 'bad' and 'w_go' are both in frame 'w'"},
      {"bad = Enter(w_value) frame_name=\"w\"", "remove bad",
       "frame 'w' is entered from frame 'w' by 'bad', but from no frame by 'w_enter'"},
      {"y = Neg(w_exit); bad = Enter(y) frame_name=\"w\"", "y = Neg(x)",
       "an Enter of frame 'w' depends on an Exit of the same frame"},
  };
  for (const auto& [damage, cure, message] : cases) {
    CAPTURE(damage);
    Scenario s(With(WhileLoop("w", "x")));
    CHECK(Mismatched(s.engine).empty());
    s.Edit(damage);
    CHECK(Begins(Mismatched(s.engine), "bad-control-flow: " + message));
    s.Edit("unrelated = NoOp");
    CHECK(Begins(Predicate(s.engine, "x"), "bad-control-flow: " + message));
    s.Edit(cure);
    CHECK(Mismatched(s.engine).empty());
  }
}

TEST_CASE("a cluster may not kill an output") {
  Scenario s(With("a = Neg(x); b = Neg(P:1); sum = Add(a, b); c = Abs(x)"));
  CHECK(Verdict(s.engine, {"a", "c", "a"}) == "safe");
  CHECK(Verdict(s.engine, {"a", "sum"}) == "safe");
  CHECK(Verdict(s.engine, {"c", "b"}) ==
        "'c' would be killed: when !p, it is live but 'P:1', which 'b' reads, is dead");
  for (const char* seen : {"reader = Neg(a)", "output y a:0", "a = RandomUniform(x)"}) {
    Scenario copy(With("a = Neg(x); b = Neg(P:1); sum = Add(a, b)"));
    copy.Edit(seen);
    CHECK(Begins(Verdict(copy.engine, {"a", "sum"}), "'a' would be killed"));
  }
}

TEST_CASE("a cluster may not make a cycle, cross frames or hold control flow") {
  Scenario s(With("a = Neg(x); b = Neg(a); c = Neg(x, ^b); u = Neg(w_value); v = Neg(u);" +
                  WhileLoop("w", "a", "v") + "after = Neg(w_exit)"));
  CHECK(Verdict(s.engine, {"a", "b", "c"}) == "safe");
  CHECK(Verdict(s.engine, {"c", "a"}) ==
        "it would make a cycle: the path a -> b -> c leaves the cluster and comes back");
  CHECK(Verdict(s.engine, {"u", "v"}) == "safe");
  CHECK(Begins(Verdict(s.engine, {"a", "after"}), "it would make a cycle"));
  CHECK(Verdict(s.engine, {"c", "u"}) == "'c' is in no frame, but 'u' is in frame 'w'");
  CHECK(Verdict(s.engine, {"P", "a"}) == "'P' is control flow (Switch), which cannot be fused");
  CHECK(Begins(Verdict(s.engine, {"a", "typo"}), "unknown-node"));
}

TEST_CASE("a cycle may run round a loop that lies between a cluster's nodes") {
  Scenario s(
      With("a = Neg(x); k = Enter(a) frame_name=\"w\" is_constant=true;"
           "step = Mul(w_value, k); after = Neg(w_exit);" +
           WhileLoop("w", "x", "step")));
  CHECK(Begins(Verdict(s.engine, {"a", "after"}), "it would make a cycle"));
}

}  // namespace
}  // namespace phasor::testing
