#include "tests/fuzz/oracle.h"

#include <stdexcept>
#include <tuple>

#include "engine/diff/diff.h"
#include "engine/load/backup.h"
#include "engine/questions/canonical_export.h"
#include "engine/questions/deadness.h"
#include "engine/questions/describe.h"
#include "engine/questions/lineage.h"
#include "engine/questions/phases.h"
#include "engine/questions/structure.h"
#include "engine/rewrite/rewrite.h"
#include "engine/tensorflow/text_forms.h"
#include "tests/engine/support/scenario.h"

namespace phasor::fuzz {
namespace {

using testing::Exported;

/// Any answer or refusal will do: CheckInvariants() then judges the memos that they leave.
void AskAbout(Engine& engine, std::string_view node) {
  std::ignore = Attempt([&] { return DescribeNode(engine, node); });
  std::ignore = Attempt([&] { return GetPredicate(engine, node); });
  std::ignore = Attempt([&] { return ExplainWait(engine, node); });
  std::ignore = Attempt([&] { return GetSources(engine, node, /*data_only=*/false); });
  for (const bool precise : {false, true})
    std::ignore = Attempt([&] { return GetInputs(engine, node, precise); });
  for (const Scheme scheme : {Scheme::kSound, Scheme::kTft}) {
    std::ignore = Attempt([&] { return GetFingerprint(engine, node, scheme); });
  }
}

void AskAboutAll(Engine& engine) {
  const auto discard = [](std::string_view) {};
  GetStatus(engine);
  GetCalls(engine);
  std::ignore = Attempt([&] { return GetPlan(engine); });
  std::ignore = Attempt([&] { return GetMismatches(engine); });
  std::ignore = Attempt([&] { return Traverse(engine, {}); });
  std::ignore = Attempt([&] { return ExportBound(engine, discard); });
  std::ignore = Attempt([&] { ExportCanonical(engine, /*pretty=*/true, discard); });
}

}  // namespace

void Require(bool holds, const char* fault) {
  if (!holds) throw std::logic_error(fault);
}

void ApplyOrLeaveAlone(Engine& engine, std::string_view batch) {
  const auto state = [&] { return std::pair(engine.revision(), Exported(engine)); };
  const auto before = state();
  Require(engine.Apply(batch) || state() == before, "a refused batch changed the graph");
  // So that the next batch has memos to invalidate.
  GetRunnable(engine);
}

void Examine(Engine& engine) {
  AskAboutAll(engine);
  if (const std::vector<std::string_view> order = GetOrder(engine); !order.empty()) {
    AskAbout(engine, order[order.size() / 2]);
    AskAbout(engine, order.back());
  }
  OrRefuse(engine.CheckInvariants());

  const std::string file = Exported(engine);
  testing::MemorySnapshot snapshot(engine);
  Require(Exported(OrRefuse(Engine::Restore(snapshot))) == file, "a snapshot changed the graph");
  Require(Exported(ReadBackup(WriteBackup(engine))) == file, "a backup changed the graph");
  if (engine.node_count() == 0) return;
  std::ignore = tf::ToText(tf::Message::kGraphDef, file);
  Engine copy = testing::FreshCopy(engine);
  Require(Exported(copy) == file, "the exported file loads as another graph");

  // A rewrite may be refused, but one that is planned must apply.
  for (const RewriteOptions& options :
       {RewriteOptions{.passes = {"inline", "branches"}}, RewriteOptions()}) {
    if (const auto plan = Attempt([&] { return PlanRewrite(engine, options); }))
      OrRefuse(engine.Apply(plan->edit.bytes()));
  }
  Diff(copy, engine);
  OrRefuse(engine.CheckInvariants());
}

}  // namespace phasor::fuzz
