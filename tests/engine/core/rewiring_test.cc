// Batches that remove nodes and point their readers elsewhere, as rewrites do.
#include <format>

#include "engine/state.h"
#include "tests/engine/support/scenario.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

TEST_CASE("cutting a loop open leaves no loop") {
  Scenario s(
      "x = Const; m = Merge(x, next); a = Neg(m); b = Neg(a); c = Neg(b); d = Neg(c);"
      "next = NextIteration(d)");
  s.Edit("connect x d 0; remove b; remove c");
  const EngineState& state = s.engine.state();
  CHECK(state.order.LoopOf(state.graph.Find(VertexKind::kNode, "m")) == VertexId::kNone);
}

TEST_CASE("a cycle through nodes that the same batch removes is no cycle") {
  Scenario s("x = Const; a = Neg(x); gone = Neg(a); b = Neg(gone)");
  CHECK(s.Try("a = Neg(b); connect x b 0; remove gone").empty());
}

TEST_CASE("a rewiring that points forward may still make a replacement need itself") {
  Scenario s(
      "x = Const; spare = Const; first = Const; a = Neg(first); second = Neg(a); need = "
      "Neg(second);"
      "replacement second:0 x:0; replacement first:0 need:0");
  CHECK(s.Try("connect a need 0; remove spare")
            .starts_with("cycle: the replacement 'first:0' needs itself"));
}

TEST_CASE("tens of thousands of nodes can be bypassed at once") {
  constexpr int kNodes = 60'000;
  std::string chain = "n0 = Const\n";
  std::string bypass;
  for (int i = 1; i <= kNodes; ++i) {
    chain += std::format("n{} = Neg(n{})\n", i, i - 1);
    if (i % 2 == 0) bypass += std::format("connect n{} n{} 0; remove n{}\n", i - 2, i, i - 1);
  }
  Scenario s(chain);
  s.Edit(bypass);
  CHECK(s.engine.node_count() == kNodes / 2 + 1);
  CHECK(s.Ready("n1") == "unknown-node");
}

}  // namespace
}  // namespace phasor::testing
