// A batch that is applied in bulk against the same batch applied singly.

#include <format>
#include <random>

#include "engine/edit/transaction.h"
#include "engine/graph/describe.h"
#include "tests/engine/support/random_editor.h"
#include "tests/engine/support/scenario.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

/// Takes some nodes out and points their readers elsewhere, mostly upstream. Some batches leave a
/// reader behind, close a cycle, or edit one node twice.
std::string RandomBypass(const Engine& engine, std::mt19937& random) {
  const Graph& graph = engine.state().graph;
  const std::vector<std::string_view> nodes = GetOrder(engine);
  const auto any = [&] { return nodes[random() % nodes.size()]; };
  std::string text;
  for (std::size_t left = 1 + random() % 3; left > 0; --left) {
    const VertexId node = graph.Find(VertexKind::kNode, any());
    const std::span<const Edge> inputs = graph.DataInputs(node);
    graph.ForEachConsumer(node, [&](const Edge& edge) {
      if (edge.kind != EdgeKind::kData || random() % 20 == 0) return;
      const bool upstream = !inputs.empty() && random() % 5 != 0;
      text += std::format("connect {} {} {}\n", upstream ? graph.Name(inputs[0].source) : any(),
                          graph.Name(edge.reader), graph.SlotOf(edge));
    });
    if (random() % 4 != 0) text += std::format("remove {}\n", graph.Name(node));
    if (random() % 6 == 0) text += std::format("{} = Neg({})\n", any(), any());
  }
  return text;
}

Engine CopyOf(const Engine& engine) {
  MemorySnapshot snapshot(engine);
  return Engine::Restore(snapshot).value();
}

bool GoesInBulk(const Engine& engine, std::string_view batch) {
  Engine copy = CopyOf(engine);
  const std::optional<BulkEdit> edit = BulkEdit::Read(copy.state().graph, batch);
  return edit && Transaction(copy.state(), ErrorKind::kBadEdit).TryCommit(*edit);
}

Result<Revision> ApplySingly(Engine& engine, std::string_view batch) {
  return Attempt([&] {
    Transaction transaction(engine.state(), ErrorKind::kBadEdit);
    transaction.Apply(batch);
    return transaction.Commit();
  });
}

TEST_CASE("a batch has the same outcome in bulk as singly") {
  int in_bulk = 0;
  int refused = 0;
  for (std::uint32_t seed = Catch::rngSeed() * 60, end = seed + 60; seed != end; ++seed) {
    RandomEditor editor(seed, 10 + seed % 30);
    std::mt19937 random(seed);
    Scenario s;
    for (int step = 0; step < 150; ++step) {
      s.Try(editor.NextBatch(s.engine));
      if (s.engine.node_count() < 4) continue;
      const std::string text = RandomBypass(s.engine, random);
      INFO("seed " << seed << ", step " << step << ":\n" << text);
      const std::string batch = ToBatch(text).bytes();
      Scenario bulk;
      Scenario singly;
      bulk.engine = CopyOf(s.engine);
      singly.engine = CopyOf(s.engine);
      const Result<Revision> outcome = bulk.engine.Apply(batch);
      const Result<Revision> expected = ApplySingly(singly.engine, batch);
      REQUIRE(outcome.has_value() == expected.has_value());
      if (!outcome) REQUIRE(outcome.error().message == expected.error().message);
      REQUIRE(bulk.engine.revision() == singly.engine.revision());
      REQUIRE(bulk.engine.CheckInvariants().has_value());
      REQUIRE(Exported(bulk.engine) == Exported(singly.engine));
      REQUIRE(bulk.Phases() == singly.Phases());
      REQUIRE(bulk.Replaced() == singly.Replaced());
      for (const std::string_view node : GetOrder(singly.engine)) {
        REQUIRE(bulk.Fingerprint(node) == singly.Fingerprint(node));
      }
      in_bulk += GoesInBulk(s.engine, batch) ? 1 : 0;
      refused += outcome ? 0 : 1;
      // Later edits then meet freed slots, and memos that are filled.
      if (random() % 8 == 0) s.engine = std::move(bulk.engine);
    }
  }
  CHECK(in_bulk > 500);
  CHECK(refused > 1000);
}

TEST_CASE("cutting a loop open in bulk leaves no loop") {
  Scenario s(
      "x = Const; m = Merge(x, next); a = Neg(m); b = Neg(a); c = Neg(b); d = Neg(c);"
      "next = NextIteration(d)");
  const std::string_view text = "connect x d 0; remove b; remove c";
  REQUIRE(GoesInBulk(s.engine, ToBatch(text).bytes()));
  s.Edit(text);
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
  REQUIRE(GoesInBulk(s.engine, ToBatch(bypass).bytes()));
  s.Edit(bypass);
  CHECK(s.engine.node_count() == kNodes / 2 + 1);
  CHECK(s.Ready("n1") == "unknown-node");
}

}  // namespace
}  // namespace phasor::testing
