// Every incremental answer against the model's, under seeded random edits.
#include <algorithm>
#include <format>
#include <optional>
#include <random>

#include "engine/base/threshold.h"
#include "engine/graph/node_writer.h"
#include "engine/load/layout.h"
#include "engine/load/load.h"
#include "engine/prefetch.h"
#include "engine/questions/describe.h"
#include "engine/questions/lineage.h"
#include "engine/questions/watcher.h"
#include "engine/state.h"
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
    REQUIRE(AsSet(GetSources(s.engine, node, data_only)) == model.Sources(node, data_only));
  }
  Names waiting = reached.replacements;
  std::erase_if(waiting, [&](const std::string& name) { return model.replaced().contains(name); });
  const Why why = ExplainWait(s.engine, node);
  REQUIRE(AsSet(why.waits_for) == waiting);
  REQUIRE(why.error.has_value() == !reached.errors.empty());
  if (!why.ready) REQUIRE(why.path.back() == node);
  if (!why.error) REQUIRE(AsSet(GetInputs(s.engine, node, false)) == reached.inputs);
}

/// Replaces whatever can run, again and again, as tf.Transform does.
void ComparePlan(Engine& engine, const Model& model) {
  bool sound = true;
  for (const auto& entry : model.replacements) sound &= model.WalkNeeds(entry).errors.empty();
  for (const auto& name : model.initializers) sound &= model.WalkInitializer(name).errors.empty();
  const Result<Plan> plan = Attempt([&] { return GetPlan(engine); });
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
    REQUIRE(GetValue(s.engine, entry.tensor).value_or("") == model.ValueOf(entry.tensor));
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
  int laid_out = 0;
};

/// Takes some nodes out and points their readers elsewhere, mostly upstream, as a rewrite does.
/// Some of these batches leave a reader behind, or close a cycle.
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
      text += std::format("connect {} {} {}; ", upstream ? graph.Name(inputs[0].source) : any(),
                          graph.Name(edge.reader), graph.SlotOf(edge));
    });
    text += std::format("remove {}; ", graph.Name(node));
  }
  return text;
}

/// A first load of the same graph from a file in random order, where nothing is replaced.
void CompareShuffledLoad(Scenario& s, const Model& model, std::mt19937& random, Tally& tally) {
  const std::string exported = Exported(s.engine);
  tf::ModelFile parts = tf::ReadModelFile(exported, {}).value();
  std::ranges::shuffle(parts.nodes, random);
  std::string file;
  const ByteSink sink = [&](std::string_view piece) { file += piece; };
  GraphDefWriter writer(sink);
  for (const std::string_view node_def : parts.nodes) writer.AddNode(node_def);
  writer.Finish(parts.functions, "");
  tally.laid_out += PlanLayout(parts.nodes, Meter()).empty() ? 0 : 1;

  Scenario loaded;
  loaded.engine = LoadNew(file, {.signature = GetSignature(s.engine)}).engine;
  OrRefuse(loaded.engine.CheckInvariants());
  REQUIRE(Exported(loaded.engine) == file);
  CompareOrder(loaded.engine, model);
  ComparePlan(loaded.engine, model);
  for (const auto& [name, node] : model.nodes) {
    INFO("loaded node " << name);
    REQUIRE(loaded.Ready(name) == model.Verdict(model.Walk(name), {}));
    REQUIRE(AsSet(GetSources(loaded.engine, name, false)) == model.Sources(name, false));
  }
}

void RunSeed(std::uint32_t seed, Tally& tally) {
  // Half the seeds take the paths that otherwise only large graphs and batches do.
  std::optional<LowThresholds> low_thresholds;
  if (seed % 2 == 0) low_thresholds.emplace();
  RandomEditor editor(seed, 8 + seed % 24);
  std::mt19937 random(seed);
  Scenario s;
  Model model;
  // As storage does: a snapshot, and the batches since that raised the revision.
  MemorySnapshot snapshot(s.engine);
  std::vector<std::string> log;
  Follower followers[] = {Follower({}), Follower({"n0", "n1:0", "@out0"})};
  std::string history;
  for (int step = 0; step < 300; ++step) {
    const bool bypasses = model.nodes.size() >= 4 && random() % 15 == 0;
    const std::string text = bypasses ? RandomBypass(s.engine, random) : editor.NextBatch(s.engine);
    INFO("seed " << seed << ", after\n" << history << "applying " << text);
    const std::string bytes = ToBatch(text).bytes();
    const std::string before = Exported(s.engine);
    const Revision revision = s.engine.revision();
    Prefetch(s.engine.state(), {{bytes}});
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
    if (!model.nodes.empty() && random() % 10 == 0) CompareShuffledLoad(s, model, random, tally);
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
  CHECK(tally.laid_out > 50);
}

TEST_CASE("replaying a load that only removes nodes frees the same slots") {
  // The forward reference gives c a lower slot than b.
  Scenario s("a = Neg(c); b = Const; c = Const; kept = Const; output y kept:0");
  MemorySnapshot before(s.engine);
  const LoadReport report = Load(s.engine, Exported(Scenario("kept = Const").engine), {});
  Engine replayed = Engine::Restore(before).value();
  REQUIRE(replayed.Apply(report.batch).value() == s.engine.revision());
  CHECK(AreLaidOutAlike(replayed, s.engine));
}

TEST_CASE("loading one random graph over another makes them equal, as does replaying that load") {
  std::optional<LowThresholds> low_thresholds;
  if (GENERATE(false, true)) low_thresholds.emplace();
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
    const LoadReport report = Load(s.engine, Exported(wanted.engine), options);
    OrRefuse(s.engine.CheckInvariants());
    REQUIRE(report.nodes == wanted.engine.node_count());
    REQUIRE(s.Phases() == wanted.Phases());
    for (const std::string_view node : GetOrder(wanted.engine)) {
      REQUIRE(DescribeNode(s.engine, node).node_def == DescribeNode(wanted.engine, node).node_def);
      REQUIRE(s.Fingerprint(node) == wanted.Fingerprint(node));
    }
    REQUIRE(Load(s.engine, Exported(wanted.engine), options).batch.empty());

    Engine replayed = Engine::Restore(snapshot).value();
    REQUIRE(replayed.Apply(report.batch).value() == s.engine.revision());
    REQUIRE(Exported(replayed) == Exported(s.engine));
    REQUIRE(GetOrder(replayed) == GetOrder(s.engine));
  }
}

}  // namespace
}  // namespace phasor::testing
