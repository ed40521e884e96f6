#include "engine/transaction.h"

#include <algorithm>

#include "engine/prefetch.h"
#include "engine/progress.h"

namespace phasor {
namespace {

void ReplayReplace(EngineState& state, const Replace& replace) {
  const Result<bool> applied = Attempt([&] { return ApplyReplace(state, replace); });
  if (applied) return;
  const ErrorKind kind = applied.error().kind;
  if (kind != ErrorKind::kConflict && kind != ErrorKind::kNotReady) throw Refusal(applied.error());
  if (replace.targets.size() == 1) return;
  for (const std::string& target : replace.targets) {
    ReplayReplace(state, {{target}, replace.value, replace.key, replace.force});
  }
}

/// Growing these lists would copy them many times. Room that is not used is only address space.
void MakeRoomFor(std::string_view batch, Graph& graph) {
  constexpr std::size_t kLongBatchBytes = 1 << 20;
  if (batch.size() < kLongBatchBytes) return;
  const std::size_t count = std::min(batch.size() / 8, std::size_t{3} * graph.capacity());
  Changes& changes = graph.changes();
  ReserveHuge(changes.touched, count);
  ReserveHuge(changes.unlinked, count);
  ReserveHuge(changes.undefined, count);
  ReserveHuge(changes.erased, count);
}

}  // namespace

Transaction::Transaction(EngineState& state, ErrorKind malformed, bool undoable) : state_(state) {
  if (undoable) state_.journal.Begin();
  state_.nodes.Begin(malformed);
  state_.signature.Begin();
}

Transaction::~Transaction() {
  if (state_.journal.is_open()) {
    state_.journal.Rollback();
    // Memos are not journaled: they see the undoing as one more edit.
    if (invalidated_) {
      for (const VertexId id : state_.ledger.TakeUndone()) state_.graph.Touch(id);
      state_.Invalidate();
    }
  }
  state_.graph.ClearChanges();
}

void Transaction::Apply(std::string_view batch) {
  MakeRoomFor(batch, state_.graph);
  protozero::pbf_reader edit(batch.data(), batch.size());
  for (std::uint32_t count = 1; edit; ++count) {
    if (count % kLookAhead == 0) Prefetch(state_, {{batch.substr(batch.size() - edit.length())}});
    edit.next();
    const auto tag = static_cast<EditTag>(edit.tag());
    if (tag == EditTag::kExpectRevision) {
      const Revision expected = edit.get_uint64();
      const Revision revision = state_.graph.settings().revision;
      if (expected == revision) continue;
      Refuse(ErrorKind::kConflict,
             "the graph is at revision {}, not {}; read what has changed, then try again", revision,
             expected);
    }
    if (tag >= EditTag::kReplace) {
      progress_.push_back(edit);
      edit.skip();
    } else {
      ApplyEdit(edit);
      edited_ = true;
    }
  }
}

void Transaction::ApplyEdit(protozero::pbf_reader& edit) {
  switch (static_cast<EditTag>(edit.tag())) {
    case EditTag::kPut:
      return void(state_.nodes.Put(DecodeBytes(edit)));
    case EditTag::kRemove:
      return state_.nodes.Remove(DecodeBytes(edit));
    case EditTag::kConnect:
      return state_.nodes.Connect(DecodeWire(edit));
    case EditTag::kDisconnect:
      return state_.nodes.Disconnect(DecodeWire(edit));
    case EditTag::kPutFunction:
      return void(state_.nodes.PutFunction(DecodeBytes(edit)));
    case EditTag::kRemoveFunction:
      return state_.nodes.RemoveFunction(DecodeBytes(edit));
    case EditTag::kSetEnvelope:
      return state_.graph.SetEnvelope(DecodeBytes(edit));
    case EditTag::kDeclare:
      return void(state_.signature.Declare(DecodeEntry(edit)));
    case EditTag::kRetract:
      return state_.signature.Retract(DecodeEntry(edit));
    case EditTag::kSetFunctionGraph:
      return state_.signature.SetFunctionGraph(edit.get_uint64() != 0);
    default:
      state_.graph.EditSettings().signature_pinned = edit.get_uint64();
  }
}

void Transaction::ApplyResets() {
  if (!resets_.empty()) ApplyReset(state_, resets_);
  resets_.clear();
}

void Transaction::ApplyProgress(protozero::pbf_reader& edit) {
  const auto tag = static_cast<EditTag>(edit.tag());
  if (tag != EditTag::kReset) ApplyResets();
  switch (tag) {
    case EditTag::kReplace:
      if (replaying_) return ReplayReplace(state_, DecodeReplace(edit));
      edited_ |= ApplyReplace(state_, DecodeReplace(edit));
      return;
    case EditTag::kReset:
      resets_.push_back(DecodeBytes(edit));
      break;
    case EditTag::kResetAll:
      ApplyResetAll(state_);
      break;
    default:
      Refuse(ErrorKind::kBadEdit, "edit {} comes from a newer Phasor; upgrade", edit.tag());
  }
  edited_ = true;
}

Revision Transaction::Commit(const std::function<void(const Graph&)>& before_order) {
  Graph& graph = state_.graph;
  state_.signature.Finish();
  state_.nodes.Finish();
  if (before_order) before_order(graph);
  state_.order.Update();
  if (graph.changes().catalog) {
    // Each op that is not built in has a function vertex, through which its nodes are found.
    for (std::uint32_t i = 1; i < graph.capacity(); ++i) {
      if (graph.Kind(VertexId{i}) != VertexKind::kFunction) continue;
      graph.ForEachChild(VertexId{i}, [&](const Edge& edge) { graph.Touch(edge.reader); });
    }
  }
  invalidated_ = true;
  state_.Invalidate();
  for (protozero::pbf_reader& edit : progress_) ApplyProgress(edit);
  ApplyResets();
  if (edited_) ++graph.EditSettings().revision;
  state_.journal.Commit();
  graph.Sweep();
  return graph.settings().revision;
}

}  // namespace phasor
