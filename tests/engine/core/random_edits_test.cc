// Every incremental answer against the model's, under seeded random edits.
#include <algorithm>

#include "engine/load/load.h"
#include "engine/questions/describe.h"
#include "engine/questions/lineage.h"
#include "engine/questions/watcher.h"
#include "tests/engine/core/model.h"
#include "tests/engine/support/random_editor.h"
#include "tests/engine/support/scenario.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

using Names = Model::Names;

template <typename Strings>
Names AsSet(const Strings& names) {
  return Names(names.begin(), names.end());
}

void CompareOrder(const Engine& engine, const Model& model) {
  const std::vector<std::string_view> order = GetOrder(engine);
  REQUIRE(order.size() == model.nodes.size());
  for (auto at = order.begin(); at != order.end(); ++at) {
    const NodeSketch& node = model.nodes.at(std::string(*at));
    for (const std::string& input : node.inputs) {
      if (node.op == "Merge" && model.nodes.at(NodeName(input)).op == "NextIteration") continue;
      REQUIRE(std::find(order.begin(), at, NodeName(input)) != at);
    }
  }
}

void CompareNode(Scenario& s, Scenario& fresh, const Model& model, const std::string& node) {
  INFO("node " << node);
  const Model::Reached reached = model.Walk(node);
  REQUIRE(s.Ready(node) == model.Verdict(reached, model.replaced()));
  REQUIRE(s.Fingerprint(node) == fresh.Fingerprint(node));
  for (const bool data_only : {false, true}) {
    REQUIRE(AsSet(GetSources(s.engine, node, data_only).value()) == model.Sources(node, data_only));
  }
  Names waiting = reached.replacements;
  std::erase_if(waiting, [&](const std::string& name) { return model.replaced().contains(name); });
  const Why why = ExplainWait(s.engine, node).value();
  REQUIRE(AsSet(why.waits_for) == waiting);
  REQUIRE(why.error.has_value() == !reached.errors.empty());
  if (!why.ready) REQUIRE(why.path.back() == node);
  if (!why.error) REQUIRE(AsSet(GetInputs(s.engine, node, false).value()) == reached.inputs);
}

/// Replaces whatever can run, again and again, as tf.Transform does.
void ComparePlan(Engine& engine, const Model& model) {
  bool sound = true;
  for (const auto& entry : model.replacements) sound &= model.WalkNeeds(entry).errors.empty();
  for (const auto& name : model.initializers) sound &= model.WalkInitializer(name).errors.empty();
  const Result<Plan> plan = GetPlan(engine);
  REQUIRE(plan.has_value() == sound);
  if (!sound) return;
  Names done;
  for (const Phase& phase : plan->phases) {
    Phase expected;
    for (const auto& entry : model.replacements) {
      if (!done.contains(entry.tensor) && model.Verdict(model.WalkNeeds(entry), done) == "yes") {
        expected.replacements.push_back(entry.tensor);
      }
    }
    for (const auto& name : model.initializers) {
      if (model.Verdict(model.WalkInitializer(name), done) == "yes") {
        expected.table_initializers.push_back(name);
      }
    }
    REQUIRE(phase.replacements == expected.replacements);
    REQUIRE(phase.table_initializers == expected.table_initializers);
    done.merge(AsSet(phase.replacements));
  }
  REQUIRE(done.size() == model.replacements.size());
  REQUIRE(plan->critical_chain.size() == plan->phases.size());
}

void CompareReplacements(Scenario& s, const Model& model) {
  std::vector<std::string> runnable;
  for (const auto& entry : model.replacements) {
    INFO("replacement " << entry.tensor);
    const bool replaced = model.replaced().contains(entry.tensor);
    REQUIRE(s.Ready(entry.tensor) == (replaced ? "yes" : "no"));
    REQUIRE(GetValue(s.engine, entry.tensor)->value_or("") == model.ValueOf(entry.tensor));
    if (!replaced && model.Verdict(model.WalkNeeds(entry), model.replaced()) == "yes") {
      runnable.push_back(entry.tensor);
    }
  }
  REQUIRE(s.Runnable() == Spaced(runnable));
}

/// What a client knows who applies each line.
struct Mirror {
  void Apply(const std::optional<WatchLine>& line) {
    if (!line) return;
    for (const std::string& name : line->gone) states.erase(name);
    for (const auto* list : {&line->ready, &line->blocked, &line->runnable, &line->replaced}) {
      for (const std::string& name : *list) states[name] = "";
    }
    for (const std::string& name : line->ready) states[name] += "ready ";
    for (const std::string& name : line->blocked) states[name] += "blocked ";
    for (const std::string& name : line->replaced) states[name] += "replaced ";
    for (const Job& job : line->jobs) states[job.tensor] += job.key;
  }
  std::map<std::string, std::string> states;
};

struct Follower {
  explicit Follower(const std::vector<std::string>& names) : targets(names), watcher(names) {}

  void Compare(Engine& engine) {
    mirror.Apply(watcher.Poll(engine));
    Mirror whole;
    whole.Apply(Watcher(targets).Poll(engine));
    REQUIRE(mirror.states == whole.states);
  }
  std::vector<std::string> targets;
  Watcher watcher;
  Mirror mirror;
};

struct Tally {
  int accepted = 0;
  int cycles = 0;
  int with_results = 0;
};

void RunSeed(std::uint32_t seed, Tally& tally) {
  RandomEditor editor(seed, 8 + seed % 24);
  Scenario s;
  Model model;
  // As storage does: a snapshot, and the batches since that raised the revision.
  MemorySnapshot snapshot(s.engine);
  std::vector<std::string> log;
  Follower followers[] = {Follower({}), Follower({"n0", "n1:0", "@out0"})};
  std::string history;
  for (int step = 0; step < 300; ++step) {
    const std::string text = editor.NextBatch(s.engine);
    INFO("seed " << seed << ", after\n" << history << "applying " << text);
    const std::string bytes = ToBatch(text).bytes();
    const std::string before = Exported(s.engine);
    const Revision revision = s.engine.revision();
    const Result<Revision> result = s.engine.Apply(bytes);
    INFO((result ? "accepted" : result.error().message));
    REQUIRE(result.has_value() == model.Apply(text));
    REQUIRE(s.engine.revision() == model.revision);
    if (!result) REQUIRE(Exported(s.engine) == before);
    if (result) history += text + "\n";
    if (s.engine.revision() != revision) log.push_back(bytes);
    tally.accepted += result ? 1 : 0;
    tally.cycles += !result && result.error().kind == ErrorKind::kCycle ? 1 : 0;
    tally.with_results += model.replaced().empty() ? 0 : 1;

    if (editor.OneIn(25)) {
      Engine reopened = Engine::Restore(snapshot).value();
      for (const std::string& batch : log) REQUIRE(reopened.Apply(batch).has_value());
      REQUIRE(reopened.revision() == model.revision);
      REQUIRE(GetOrder(reopened) == GetOrder(s.engine));
      s.engine = std::move(reopened);
    }
    if (editor.OneIn(25)) {
      snapshot = MemorySnapshot(s.engine);
      log.clear();
    }
    // Not always, so that several batches' invalidations pile up and some memos stay unasked.
    if (editor.OneIn(2)) continue;
    if (editor.OneIn(2)) OrRefuse(s.engine.CheckInvariants());
    for (Follower& follower : followers) {
      if (editor.OneIn(2)) follower.Compare(s.engine);
    }
    CompareOrder(s.engine, model);
    CompareReplacements(s, model);
    if (editor.OneIn(2)) ComparePlan(s.engine, model);
    Scenario fresh(model.Text());
    for (const auto& [name, node] : model.nodes) {
      if (editor.OneIn(3)) CompareNode(s, fresh, model, name);
    }
  }
}

TEST_CASE("random edits give the model's answers") {
  Tally tally;
  for (std::uint32_t seed = 1; seed <= 40; ++seed) RunSeed(seed + Catch::rngSeed() * 40, tally);
  CHECK(tally.accepted > 3000);
  CHECK(tally.cycles > 300);
  CHECK(tally.with_results > 3000);
}

TEST_CASE("replaying a load that only removes nodes frees the same slots") {
  // The forward reference gives c a lower slot than b.
  Scenario s("a = Neg(c); b = Const; c = Const; kept = Const; output y kept:0");
  MemorySnapshot before(s.engine);
  const LoadReport report = Load(s.engine, Exported(Scenario("kept = Const").engine), {}).value();
  Engine replayed = Engine::Restore(before).value();
  REQUIRE(replayed.Apply(report.batch).value() == s.engine.revision());
  CHECK(AreLaidOutAlike(replayed, s.engine));
}

TEST_CASE("loading one random graph over another makes them equal, as does replaying that load") {
  for (std::uint32_t seed = 1; seed <= 40; ++seed) {
    INFO("seed " << seed);
    Scenario graphs[2];
    for (std::uint32_t i = 0; i < 2; ++i) {
      RandomEditor editor(2 * seed + i, 12);
      for (int step = 0; step < 100; ++step) graphs[i].Try(editor.NextBatch(graphs[i].engine));
    }
    auto& [s, wanted] = graphs;
    // Those of inputs would outlive the load.
    for (const DigestEntry& entry : GetSignature(s.engine).digests) {
      s.Edit("retract digest " + entry.tensor);
    }
    MemorySnapshot snapshot(s.engine);
    const LoadOptions options = {.signature = GetSignature(wanted.engine)};
    const LoadReport report = Load(s.engine, Exported(wanted.engine), options).value();
    OrRefuse(s.engine.CheckInvariants());
    REQUIRE(report.nodes == wanted.engine.node_count());
    REQUIRE(s.Phases() == wanted.Phases());
    for (const std::string_view node : GetOrder(wanted.engine)) {
      REQUIRE(DescribeNode(s.engine, node)->node_def ==
              DescribeNode(wanted.engine, node)->node_def);
      REQUIRE(s.Fingerprint(node) == wanted.Fingerprint(node));
    }
    REQUIRE(Load(s.engine, Exported(wanted.engine), options)->batch.empty());

    Engine replayed = Engine::Restore(snapshot).value();
    REQUIRE(replayed.Apply(report.batch).value() == s.engine.revision());
    REQUIRE(Exported(replayed) == Exported(s.engine));
    REQUIRE(GetOrder(replayed) == GetOrder(s.engine));
  }
}

}  // namespace
}  // namespace phasor::testing
