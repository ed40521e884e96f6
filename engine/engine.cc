#include "engine/engine.h"

#include "engine/progress.h"
#include "engine/state.h"
#include "engine/transaction.h"

namespace phasor {
namespace {

Result<Revision> ApplyBatch(EngineState& state, std::string_view batch, bool from_log) {
  return Attempt([&] {
    const Uncancellable uncancellable(state.meter);
    Transaction transaction(state, ErrorKind::kBadEdit);
    if (from_log) transaction.MarkReplayed();
    transaction.Apply(batch);
    return transaction.Commit();
  });
}

}  // namespace

EngineState::EngineState() : listed(MakeAnalyses(*this)) {
  analyses = {&ledger, &fingerprints, &readiness};
  for (const std::unique_ptr<Analysis>& analysis : listed) analyses.push_back(analysis.get());
}

void EngineState::Invalidate() {
  if (graph.changes().signature) feed.Restart();
  if (!graph.changes().touched.empty() || graph.changes().catalog) feed.NoteEdit();
  for (Analysis* analysis : analyses) analysis->Invalidate(graph.changes());
}

Engine::Engine() : state_(std::make_unique<EngineState>()) {}
Engine::~Engine() = default;
Engine::Engine(Engine&& other) noexcept = default;
Engine& Engine::operator=(Engine&& other) noexcept = default;

Result<Engine> Engine::Restore(SnapshotReader& reader) {
  return Attempt([&] {
    Engine engine;
    engine.state_->graph.Restore(reader);
    engine.state_->signature.absent().Restore(reader);
    engine.state_->order.Restore(reader);
    for (Analysis* analysis : engine.state_->analyses) analysis->Restore(reader);
    return engine;
  });
}

void Engine::Save(SnapshotWriter& writer) const {
  InvalidateChangedReplacements(*state_);
  state_->graph.Save(writer);
  state_->signature.absent().Save(writer);
  state_->order.Save(writer);
  for (const Analysis* analysis : state_->analyses) analysis->Save(writer);
}

Result<Revision> Engine::Apply(std::string_view batch) { return ApplyBatch(*state_, batch, false); }

Result<Revision> Engine::Replay(std::string_view batch) { return ApplyBatch(*state_, batch, true); }

void Engine::Propagate() {
  InvalidateChangedReplacements(*state_);
  state_->readiness.Propagate();
}

bool Engine::IsSettled() const {
  return state_->ledger.IsSettled() && state_->readiness.IsSettled();
}

Revision Engine::revision() const { return state_->graph.settings().revision; }
std::uint32_t Engine::node_count() const { return state_->graph.Count(VertexKind::kNode); }
std::uint64_t Engine::recomputed() const { return state_->meter.recomputed; }
std::uint64_t Engine::memo_hits() const { return state_->meter.hits; }

std::size_t Engine::bytes() const {
  std::size_t bytes = state_->graph.bytes() + state_->order.bytes();
  for (const Analysis* analysis : state_->analyses) bytes += analysis->bytes();
  return bytes;
}

void Engine::SetCancelFlag(const std::atomic<bool>* flag) { state_->meter.cancel = flag; }

Result<void> Engine::CheckInvariants() {
  return Attempt([&] {
    state_->graph.CheckInvariants();
    state_->order.CheckInvariants();
    Settle(*state_);
    for (Analysis* analysis : state_->analyses) analysis->CheckInvariants();
  });
}

}  // namespace phasor
