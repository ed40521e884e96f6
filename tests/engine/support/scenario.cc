#include "tests/engine/support/scenario.h"

#include <algorithm>

#include "engine/load/load.h"
#include "engine/questions/describe.h"
#include "engine/questions/lineage.h"
#include "engine/questions/phases.h"
#include "text/format.h"

namespace phasor::testing {

void MemorySnapshot::Write(Section section, std::span<const std::byte> bytes) {
  sections[{std::string(section.name), section.version}].assign(bytes.begin(), bytes.end());
}

std::optional<std::size_t> MemorySnapshot::Size(Section section) {
  const auto found = sections.find({std::string(section.name), section.version});
  return found == sections.end() ? std::nullopt : std::optional(found->second.size());
}

bool MemorySnapshot::Read(Section section, std::span<std::byte> bytes) {
  std::ranges::copy(sections.at({std::string(section.name), section.version}), bytes.begin());
  return true;
}

std::string Spaced(const std::vector<std::string>& words) { return Join(words, " "); }

std::string Exported(const Engine& engine) {
  std::string bytes;
  ExportGraphDef(engine, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

bool AreLaidOutAlike(const Engine& a, const Engine& b) {
  const MemorySnapshot snapshots[] = {MemorySnapshot(a), MemorySnapshot(b)};
  const auto same = [&](const char* name) {
    return snapshots[0].sections.at({name, 1}) == snapshots[1].sections.at({name, 1});
  };
  return same("settings") && same("vertices") && same("edges") && GetOrder(a) == GetOrder(b);
}

Engine FreshCopy(const Engine& engine) {
  const std::string file = Exported(engine);
  if (file.empty()) return {};
  return LoadNew(file, {.signature = GetSignature(engine)}).engine;
}

void Scenario::Edit(std::string_view text) {
  OrRefuse(engine.Apply(ToBatch(text).bytes()));
  OrRefuse(engine.CheckInvariants());
}

std::string Scenario::Try(std::string_view text) {
  const Result<Revision> result = engine.Apply(ToBatch(text).bytes());
  OrRefuse(engine.CheckInvariants());
  return result ? "" : std::format("{}: {}", KindName(result.error().kind), result.error().message);
}

void Scenario::Restart() {
  MemorySnapshot snapshot(engine);
  engine = OrRefuse(Engine::Restore(snapshot));
  counted_ = 0;
}

std::string Scenario::Ready(std::string_view target) {
  const Result<bool> ready = Attempt([&] { return IsReady(engine, target); });
  if (!ready) return std::string(KindName(ready.error().kind));
  return *ready ? "yes" : "no";
}

std::string Scenario::Phases() {
  const Result<Plan> plan = Attempt([&] { return GetPlan(engine); });
  if (!plan) return std::string(KindName(plan.error().kind));
  std::string text;
  for (const Phase& phase : plan->phases) {
    text += (text.empty() ? "" : " | ") + Spaced(phase.replacements);
  }
  return text;
}

std::string Scenario::Replaced() {
  std::vector<std::string> replaced;
  for (const ReplacementEntry& entry : GetSignature(engine).replacements) {
    if (Ready(entry.tensor) == "yes") replaced.push_back(entry.tensor);
  }
  return Spaced(replaced);
}

std::string Scenario::Runnable() {
  std::vector<std::string> tensors;
  for (const Job& job : GetRunnable(engine).jobs) tensors.push_back(job.tensor);
  return Spaced(tensors);
}

std::string Scenario::Fingerprint(std::string_view target) {
  const auto fingerprint = Attempt([&] { return GetFingerprint(engine, target, Scheme::kSound); });
  return fingerprint ? fingerprint->value() : std::string(KindName(fingerprint.error().kind));
}

std::uint64_t Scenario::Recomputed() {
  engine.Propagate();
  return engine.recomputed() - std::exchange(counted_, engine.recomputed());
}

}  // namespace phasor::testing
