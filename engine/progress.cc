#include "engine/progress.h"

#include "engine/base/limits.h"
#include "engine/base/sorted.h"
#include "engine/base/walk.h"
#include "engine/explain.h"
#include "engine/graph/names.h"

namespace phasor {
namespace {

bool IsReplacement(const Graph& graph, VertexId id) {
  return graph.Exists(id) && graph.Kind(id) == VertexKind::kReplacement;
}

void InvalidateHolders(EngineState& state, const Digest& key) {
  for (const VertexId holder : state.ledger.Holders(key)) state.fingerprints.Invalidate(holder);
}

void Forget(EngineState& state, const Digest& key) {
  state.ledger.Forget(key);
  InvalidateHolders(state, key);
  for (const VertexId holder : state.ledger.Holders(key)) state.ledger.ClearMarks(holder);
}

void RequireRunnable(EngineState& state, VertexId replacement) {
  // A quick check first, since settling for each line of a stream would recompute all that its
  // edits have made stale. Errors do not depend on what is replaced, and the fingerprints upstream
  // show whether anything is still awaited.
  if (!state.readiness.OfNeeds(replacement).has_error() &&
      !state.fingerprints.MayWait(replacement)) {
    return;
  }
  Settle(state);
  const Graph& graph = state.graph;
  const std::vector<VertexId> needs = NeedsOf(graph, replacement);
  const Findings findings = FindingsOf(state, needs);
  if (findings.ready()) return;
  if (findings.has_error()) {
    Refuse(ErrorKind::kNotReady, "'{}' cannot run: {}", NameOf(graph, replacement),
           Explain(state, needs).error->message);
  }
  const std::vector<VertexId> waited = WaitedFor(state, needs);
  Refuse(ErrorKind::kNotReady,
         "'{}' is blocked: its needs wait for '{}'{}; replace {} first, or force it",
         NameOf(graph, replacement), NameOf(graph, waited.front()),
         waited.size() > 1 ? std::format(" and {} more", waited.size() - 1) : "",
         waited.size() > 1 ? "those" : "that");
}

void UpdateReadiness(EngineState& state) {
  InvalidateChangedReplacements(state);
  state.readiness.Propagate();
}

/// True if the ledger has no result yet, or one with another value.
bool IsNews(const Ledger::Outcome* known, std::string_view value) {
  return known == nullptr || (!value.empty() && value != known->value);
}

}  // namespace

void InvalidateChangedReplacements(EngineState& state) {
  for (const VertexId id : state.ledger.TakeChangedMarks()) state.readiness.Invalidate(id);
}

// Each result changes every key downstream, so a key is computed only if a result could be stored
// under it. That depends on what is replaced upstream, so readiness follows each step.
void Settle(EngineState& state) {
  Ledger& ledger = state.ledger;
  ledger.ListOlderKeys();
  UpdateReadiness(state);
  if (ledger.TakeRecheck()) {
    for (const VertexId id : state.graph.All(VertexKind::kReplacement)) {
      if (state.readiness.MayHaveResult(id)) ledger.Unsettle(id);
    }
  }
  // Any order gives the same answers, but going downstream computes the fewest keys.
  if (!ledger.empty()) ledger.SortUnsettled(state.order);
  for (VertexId id; (id = ledger.NextUnsettled()) != VertexId::kNone; UpdateReadiness(state)) {
    if (IsReplacement(state.graph, id) && !state.fingerprints.IsClean(id)) {
      if (state.readiness.MayHaveResult(id)) {
        state.fingerprints.Get(id);
      } else {
        state.fingerprints.DropKey(id);
      }
    }
    ledger.MarkSettled();
  }
}

std::uint32_t CountPending(const EngineState& state) {
  return state.graph.Count(VertexKind::kReplacement) - state.ledger.replaced_count();
}

bool IsRunnable(EngineState& state, VertexId replacement) {
  return !state.ledger.IsReplaced(replacement) && state.readiness.OfNeeds(replacement).ready();
}

Job DescribeJob(EngineState& state, VertexId replacement) {
  ReplacementEntry entry = DescribeReplacement(state.graph, replacement);
  return {std::move(entry.tensor), std::move(entry.analyzer), std::move(entry.needs),
          state.fingerprints.KeyOf(replacement).Hex()};
}

std::vector<VertexId> FindReplacements(const Graph& graph, std::string_view target,
                                       ErrorKind otherwise) {
  std::vector<VertexId> ids = ResolveTarget(graph, target);
  if (std::ranges::all_of(ids, [&](VertexId id) { return IsReplacement(graph, id); })) return ids;
  Refuse(otherwise, "'{}' is not a replacement; `phasor plan` lists them, and `declare` adds one",
         target);
}

bool ApplyReplace(EngineState& state, const Replace& replace) {
  const Graph& graph = state.graph;
  if (replace.value.size() > kMaxValueBytes) {
    Refuse(ErrorKind::kTooLarge,
           "a value may have {} bytes; put larger data in a file, and give its name",
           kMaxValueBytes);
  }
  std::vector<VertexId> ids;
  for (const std::string& target : replace.targets) {
    for (const VertexId id : FindReplacements(graph, target, ErrorKind::kBadEdit)) {
      const Digest key = state.fingerprints.KeyOf(id);
      if (!replace.key.empty() && replace.key != key.Hex()) {
        Refuse(ErrorKind::kConflict,
               "the job '{}' now has the key {}, not {}: what it reads has changed; run it again",
               NameOf(graph, id), key.Hex(), replace.key);
      }
      if (!replace.force && IsNews(state.ledger.Find(key), replace.value)) {
        RequireRunnable(state, id);
      }
      ids.push_back(id);
    }
  }

  // A key covers the values upstream, so those must be in place first.
  std::ranges::sort(ids, {}, [&](VertexId id) {
    const std::uint32_t passes = state.readiness.Of(id).passes;
    return std::pair(state.order.Label(state.order.UnitOf(id)), passes);
  });
  const Revision revision = graph.settings().revision + 1;
  bool changed = false;
  for (const VertexId id : ids) {
    const Digest key = state.fingerprints.KeyOf(id);
    if (!IsNews(state.ledger.Find(key), replace.value)) continue;
    state.ledger.Remember(id, key, replace.value, revision);
    if (state.fingerprints.KeyWaits(id)) state.ledger.NoteForced();
    state.ledger.Hold(id, key);
    InvalidateHolders(state, key);
    changed = true;
  }
  if (changed && state.ledger.IsCrowded()) {
    Settle(state);
    state.ledger.Trim(revision);
  }
  return changed;
}

void ApplyReset(EngineState& state, std::span<const std::string_view> targets) {
  const Graph& graph = state.graph;
  SparseWalk<VertexId> below;
  for (const std::string_view target : targets) {
    for (const VertexId id : FindReplacements(graph, target, ErrorKind::kBadEdit))
      below.AddOnce(id);
  }
  Settle(state);
  std::vector<VertexId> replacements;
  below.Run([&](VertexId id) {
    if (IsReplacement(graph, id)) replacements.push_back(id);
    graph.ForEachChild(id, [&](const Edge& edge) {
      if (edge.IsDependency() && state.fingerprints.Reads(edge)) below.AddOnce(edge.reader);
    });
  });
  // Whoever resets distrusts the results, so those kept for undo must not come back either.
  std::vector<Digest> keys = state.ledger.PastKeys(replacements);
  bool reaches_others = false;
  for (const VertexId id : replacements) {
    if (!state.ledger.IsReplaced(id)) continue;
    keys.push_back(state.fingerprints.KeyOf(id));
    for (const VertexId holder : state.ledger.Holders(keys.back())) {
      reaches_others |= !below.Reached(holder);
    }
  }
  // Forgetting a result that others share changes their keys, which the next target must see.
  if (reaches_others && targets.size() > 1) {
    for (const std::string_view& target : targets) ApplyReset(state, {&target, 1});
    return;
  }
  for (const VertexId id : replacements) state.ledger.ClearMarks(id);
  for (const Digest& key : keys) Forget(state, key);
}

void ApplyResetAll(EngineState& state) {
  for (const Digest& key : state.ledger.Keys()) Forget(state, key);
  for (const VertexId id : state.graph.All(VertexKind::kReplacement)) state.ledger.ClearMarks(id);
}

}  // namespace phasor
