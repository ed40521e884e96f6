#include "engine/questions/wait.h"

#include "engine/progress.h"
#include "engine/served/locate.h"

namespace phasor {

bool TargetWait::Poll(Engine& engine) {
  EngineState& state = engine.state();
  Settle(state);
  const Uncancellable uncancellable(state.meter);
  bool failed = false;
  const auto ask = [&](std::uint32_t index) {
    Result<bool>& answer = answers_[index];
    ready_count_ -= answer.value_or(false) ? 1 : 0;
    answer = Attempt([&] { return IsReady(engine, targets_[index]); });
    ready_count_ += answer.value_or(false) ? 1 : 0;
    failed |= !answer.has_value();
  };
  const auto changed = state.feed.Since(cursor_);
  if (changed && !state.feed.EditedSince(cursor_)) {
    for (const std::uint32_t index : dependents_.In(*changed)) ask(index);
  } else {
    answers_.resize(targets_.size(), false);
    dependents_.Clear();
    for (std::uint32_t index = 0; index < targets_.size(); ++index) {
      for (const VertexId id : TryResolveAtTopLevel(engine, targets_[index])) {
        dependents_.Add(id, index);
      }
      ask(index);
    }
  }
  cursor_ = state.feed.Follow();
  return failed || ready_count_ == targets_.size();
}

}  // namespace phasor
