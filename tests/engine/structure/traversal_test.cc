#include <random>

#include "tests/engine/structure/model.h"
#include "tests/engine/support/random_editor.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

constexpr std::string_view kDiamond = "a = Const(); b = Neg(a); c = Abs(a); d = Add(b, c, ^a)";
constexpr std::string_view kEndlessLoop =
    "x = Const(); enter = Enter(x); merge = Merge(enter, next); next = NextIteration(merge)";

std::string Shown(const Result<std::vector<std::string_view>>& names) {
  if (names) return Spaced(Owned(*names));
  return std::string(KindName(names.error().kind)) + ": " + names.error().message;
}

std::string Listed(Scenario& s, const TraversalOptions& options) {
  return Shown(Attempt([&] { return Traverse(s.engine, options); }));
}

/// Whether answering took a search.
bool Searches(Scenario& s, const TraversalOptions& options) {
  const std::uint64_t before = s.engine.recomputed();
  REQUIRE_NOTHROW(Traverse(s.engine, options));
  return s.engine.recomputed() > before;
}

TEST_CASE("a search takes neighbours from the highest down") {
  Scenario s(kDiamond);
  CHECK(Listed(s, {.kind = OrderKind::kPre}) == "a d c b");
  CHECK(Listed(s, {.kind = OrderKind::kPost}) == "d c b a");
  CHECK(Listed(s, {}) == "a b c d");
  CHECK(Listed(s, {.kind = OrderKind::kPre, .direction = Direction::kBackward}) == "d c a b");
  CHECK(Listed(s, {.kind = OrderKind::kPre, .edges = {.skip_control = true}}) == "a c d b");
  CHECK(Listed(s, {.kind = OrderKind::kPre, .from = {"c", "b:0"}}) == "b d c");

  Scenario by_id("z = Const(); y = Neg(z); x = Neg(z)");
  CHECK(Listed(by_id, {.kind = OrderKind::kPre}) == "z y x");
  CHECK(Listed(by_id, {.kind = OrderKind::kPre, .by = SortKey::kId}) == "z x y");
}

TEST_CASE("a search lists the nodes that no source or sink leads to") {
  Scenario s("a = NoOp(); b = Const(^a); c = Neg(b)");
  CHECK(Listed(s, {.kind = OrderKind::kPre, .edges = {.skip_control = true}}) == "a c b");
  Scenario loop(kEndlessLoop);
  CHECK(Listed(loop, {.kind = OrderKind::kPre, .direction = Direction::kBackward}) ==
        "x next merge enter");
}

TEST_CASE("many names sort bytewise, and a long chain needs no deep stack") {
  constexpr int kCount = 60'000;
  Batch batch;
  Names fan;
  std::string previous = "hub";
  batch.Put(previous, {"NoOp"}, {});
  for (int i = 0; i < kCount; ++i) {
    fan.push_back((i % 3 == 0 ? "scope/\xc3\xa9" : "scope/e") + std::to_string(i));
    const std::string_view inputs[] = {"hub", previous};
    batch.Put(fan.back(), {"Add"}, inputs);
    previous = fan.back();
  }
  Engine engine;
  REQUIRE(engine.Apply(batch.bytes()));
  CHECK(Traverse(engine, {.direction = Direction::kBackward}).back() == "hub");
  std::ranges::sort(fan);
  const bool sorted = Owned(TopologyView::Make(engine, {}).NeighborsOf("hub")->fanout) == fan;
  CHECK(sorted);
}

TEST_CASE("an order is kept until the wiring changes") {
  Scenario s(kDiamond);
  CHECK(Searches(s, {}));
  CHECK_FALSE(Searches(s, {.kind = OrderKind::kPost}));
  for (const char* edit : {"b = Relu(a) T=float", "output y d:0", "input x a:0",
                           "replacement c:0 b:0", "connect c:1 d 1", "retract output y"}) {
    CAPTURE(edit);
    s.Edit(edit);
    CHECK_FALSE(Searches(s, {}));
  }
  REQUIRE(s.engine.Apply(ToBatch("connect ^b c").bytes()));
  s.Edit("disconnect ^b c");
  CHECK_FALSE(Searches(s, {}));
  CHECK_FALSE(s.Try("connect ^d a").empty());
  CHECK_FALSE(Searches(s, {}));
  for (const char* edit : {"disconnect ^a d", "e = NoOp()", "remove e"}) {
    CAPTURE(edit);
    s.Edit(edit);
    CHECK(Searches(s, {}));
  }
}

TEST_CASE("a search from some nodes outlasts edits that it would not reach") {
  Scenario s(kDiamond);
  const TraversalOptions down = {.from = {"b"}};
  const TraversalOptions up = {.direction = Direction::kBackward, .from = {"b"}};
  CHECK((Searches(s, down) && Searches(s, up)));
  s.Edit("e = Neg(c); f = Neg(a); connect ^f c");
  CHECK_FALSE(Searches(s, down));
  CHECK_FALSE(Searches(s, up));
  s.Edit("connect ^d e");
  CHECK(Listed(s, down) == "b d e");
  CHECK_FALSE(Searches(s, up));
}

TEST_CASE("a search notices an edge that stops being a back edge") {
  Scenario s("next = NextIteration(); merge = Merge(next)");
  const TraversalOptions up = {
      .direction = Direction::kBackward, .from = {"merge"}, .edges = {.skip_back = true}};
  CHECK(Listed(s, up) == "merge");
  s.Edit("next = Const()");
  CHECK(Listed(s, up) == "merge next");
}

TEST_CASE("only the last few searches are kept") {
  Scenario s(kDiamond);
  TraversalOptions options;
  for (int i = 0; i < 40; ++i) {
    options.from.emplace_back("d");
    CHECK(Searches(s, options));
  }
  CHECK_FALSE(Searches(s, options));
  CHECK(Searches(s, {.from = {"d"}}));
}

TEST_CASE("extra edges mend the maintained order, or name their cycle") {
  Scenario s("a = Const(); b = Neg(a); c = Neg(b); d = Const()");
  CHECK(Shown(Attempt([&] { return GetOrder(s.engine, {.extra = {{"a", "c"}}}); })) ==
        Shown(GetOrder(s.engine)));
  CHECK(Shown(Attempt([&] { return GetOrder(s.engine, {.extra = {{"d", "a"}}}); })) == "d a b c");
  CHECK(Shown(Attempt([&] { return GetOrder(s.engine, {.extra = {{"c", "d"}}}); })) == "a b c d");
  CHECK(Shown(Attempt([&] { return GetOrder(s.engine, {.extra = {{"c", "a"}}}); })) ==
        "cycle: there is no topological order, since the extra edges close the cycle "
        "a -> b -> c -> a; leave one out, or skip another of its edges");
  CHECK(Shown(Attempt([&] {
          return GetOrder(s.engine, {.extra = {{"d", "d"}}});
        })).find("d -> d;") != std::string::npos);
  CHECK(Shown(Attempt([&] {
          return GetOrder(s.engine, {.skipped = {{"a", "b"}}, .extra = {{"c", "d"}, {"d", "a"}}});
        })) == "b c d a");
  CHECK(Shown(Attempt([&] {
          return GetOrder(s.engine, {.extra = {{"a", "zebra"}}});
        })).starts_with("unknown-node"));
  CHECK_NOTHROW(GetOrder(s.engine, {.extra = {{"a", "zebra"}}, .drop_invalid = true}));
}

TEST_CASE("neighbours collapse slots, and keep extra edges in a data-only view") {
  Scenario s("a = Const(); b = Const(); c = NoOp(); sum = AddN(b, a, a:1, ^c); input x a:0");
  const auto around = [&](const EdgeChoice& edges, std::string_view node) {
    const Neighbors found = *TopologyView::Make(s.engine, edges).NeighborsOf(node);
    return Shown(found.fanin) + " | " + Shown(found.fanout);
  };
  CHECK(around({}, "sum") == "a b c | ");
  CHECK(around({}, "a") == " | sum");
  CHECK(around({.skip_control = true, .extra = {{"sum", "sum"}}}, "sum") == "a b sum | sum");
  CHECK(around({.skipped = {{"a", "sum"}}}, "sum") == "b c | ");
}

TEST_CASE("calls follow the library") {
  Scenario s(
      "def f {n = Neg(a) | return n}; x = Const(); direct = f(x); unknown = g(x)\n"
      "lost = PartitionedCall(x) f=@missing; gradient = SymbolicGradient(x) f=@f\n"
      "branch = If(x) then_branch=@f; bare = StatefulPartitionedCall(x)");
  const auto calls = [&] {
    Names pairs;
    for (const auto [node, function] : GetCalls(s.engine)) {
      pairs.push_back(std::string(node).append(":").append(function));
    }
    return Spaced(pairs);
  };
  CHECK(calls() == "direct:f lost:missing gradient:SymbolicGradient");
  s.Edit("undef f; def g {n = Abs(a) | return n}");
  CHECK(calls() == "unknown:g lost:missing gradient:SymbolicGradient");
}

class RandomQuestions {
 public:
  explicit RandomQuestions(std::uint32_t seed) : random_(seed) {}

  /// Mostly an earlier one, so that the memo is put to the test.
  TraversalOptions Next(const WiringModel& model) {
    TraversalOptions& kept = kept_[random_() % kept_.size()];
    const auto is_gone = [&](const std::string& node) { return !model.ops.contains(node); };
    if (OneIn(12) || std::ranges::any_of(kept.from, is_gone)) {
      kept = {.kind = static_cast<OrderKind>(random_() % 3),
              .direction = OneIn(2) ? Direction::kForward : Direction::kBackward,
              .by = OneIn(2) ? SortKey::kName : SortKey::kId,
              .edges = {.skip_control = OneIn(3), .skip_back = OneIn(2)}};
      while (!OneIn(3)) kept.from.push_back(Pick(model.nodes));
    }
    TraversalOptions options = kept;
    while (OneIn(8)) options.edges.extra.push_back({Pick(model.nodes), Pick(model.nodes)});
    while (OneIn(8) && !model.wires.empty()) {
      const WiringModel::Wire wire = Pick(model.wires);
      options.edges.skipped.push_back({wire.from, wire.to});
    }
    return options;
  }

 private:
  bool OneIn(std::uint32_t n) { return random_() % n == 0; }
  template <typename Item>
  Item Pick(const std::vector<Item>& items) {
    return items[random_() % items.size()];
  }

  std::mt19937 random_;
  std::array<TraversalOptions, 5> kept_;
};

/// By the model's own search, whose reverse post-order is topological if any order is.
void CheckMendedOrder(Engine& engine, const WiringModel& model, EdgeChoice edges) {
  edges.skip_back = true;
  const auto is_topological = [&](const Names& order) {
    std::set<std::string> earlier;
    for (const std::string& node : order) {
      if (!std::ranges::includes(earlier, model.Next(node, false, edges))) return false;
      earlier.insert(node);
    }
    return order.size() == model.nodes.size() && earlier.size() == order.size();
  };
  const auto order = Attempt([&] { return GetOrder(engine, edges); });
  REQUIRE(order.has_value() == is_topological(model.Traverse({.edges = edges})));
  if (order) REQUIRE(is_topological(Owned(*order)));
}

TEST_CASE("traversals and neighbours equal the model's under random edits") {
  std::uint64_t hits = 0;
  for (std::uint32_t seed = 0; seed < 12; ++seed) {
    Scenario s;
    RandomEditor editor(seed, 8 + 3 * seed);
    RandomQuestions questions(seed);
    std::string edits;
    for (int step = 0; step < 150; ++step) {
      const std::string batch = editor.NextBatch(s.engine);
      // Not through the scenario, whose check of the invariants would settle the memo each time.
      if (s.engine.Apply(ToBatch(batch).bytes())) edits += batch + "\n\n";
      if (s.engine.node_count() == 0 || editor.OneIn(3)) continue;
      CAPTURE(seed, edits);
      const WiringModel model(Exported(s.engine));
      const std::uint64_t hits_before = s.engine.memo_hits();
      for (int i = 0; i < 2; ++i) {
        const TraversalOptions options = questions.Next(model);
        REQUIRE(Listed(s, options) == Spaced(model.Traverse(options)));
        if (!options.edges.extra.empty()) CheckMendedOrder(s.engine, model, options.edges);

        const std::string& node = model.nodes[step % model.nodes.size()];
        const Neighbors found = *TopologyView::Make(s.engine, options.edges).NeighborsOf(node);
        REQUIRE(std::ranges::equal(found.fanin, model.Next(node, false, options.edges)));
        REQUIRE(std::ranges::equal(found.fanout, model.Next(node, true, options.edges)));
      }
      hits += s.engine.memo_hits() - hits_before;
      if (editor.OneIn(2)) REQUIRE(s.engine.CheckInvariants());
    }
  }
  CHECK(hits > 300);
}

}  // namespace
}  // namespace phasor::testing
