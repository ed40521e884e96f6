// Deadness answers as short strings. A refusal reads "kind: message".
#pragma once

#include <format>
#include <string>
#include <vector>

#include "engine/questions/deadness.h"
#include "tests/engine/support/scenario.h"

namespace phasor::testing {

inline std::string Refused(const Error& error) {
  return std::format("{}: {}", KindName(error.kind), error.message);
}

inline std::string Mismatched(Engine& engine) {
  const Result<Mismatches> found = Attempt([&] { return GetMismatches(engine); });
  return found ? Spaced({found->nodes.begin(), found->nodes.end()}) : Refused(found.error());
}

inline std::string Predicate(Engine& engine, std::string_view target) {
  const Result<std::string> predicate = Attempt([&] { return GetPredicate(engine, target); });
  return predicate ? *predicate : Refused(predicate.error());
}

inline std::string Explained(Engine& engine, std::string_view node) {
  const Result<MismatchDetail> detail = Attempt([&] { return ExplainMismatch(engine, node); });
  if (!detail) return Refused(detail.error());
  return std::format("{} [{}] without {} [{}] when {}", detail->live.input, detail->live.predicate,
                     detail->dead.input, detail->dead.predicate, detail->when);
}

/// "safe", or the reasons, one a line.
inline std::string Verdict(Engine& engine, const std::vector<std::string>& nodes) {
  const Result<ClusterVerdict> verdict = Attempt([&] { return CheckCluster(engine, nodes); });
  if (!verdict) return Refused(verdict.error());
  std::string text = verdict->safe ? "safe" : "";
  for (const std::string& reason : verdict->reasons) text += (text.empty() ? "" : "\n") + reason;
  return text;
}

/// A loop whose nodes' names begin with `name`, with one variable that enters from `from`. It goes
/// round as `next`, by default unchanged, and the body may read it as `NAME_value`.
inline std::string WhileLoop(std::string_view name, std::string_view from,
                             std::string_view next = "") {
  return std::format(
      "{0}_enter = Enter({1}) frame_name=\"{0}\"; {0}_merge = Merge({0}_enter, {0}_next);"
      "{0}_test = Less({0}_merge); {0}_go = LoopCond({0}_test);"
      "{0}_switch = Switch({0}_merge, {0}_go); {0}_value = Identity({0}_switch:1);"
      "{0}_next = NextIteration({2}); {0}_exit = Exit({0}_switch);",
      name, from, next.empty() ? std::format("{}_value", name) : std::string(next));
}

}  // namespace phasor::testing
