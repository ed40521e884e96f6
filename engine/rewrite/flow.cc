#include "engine/rewrite/flow.h"

#include <algorithm>
#include <numeric>

namespace phasor::rewrite {

Readers::Readers(const Draft& draft) : starts_(draft.capacity() + 1) {
  draft.ForEachNode([&](VertexId node) {
    for (const Edge& input : draft.Inputs(node)) ++starts_[Index(input.source)];
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  uses_.resize(starts_.back());
  draft.ForEachNode([&](VertexId node) {
    for (const Edge& input : draft.Inputs(node)) {
      uses_[--starts_[Index(input.source)]] = {node, input.port};
    }
  });
}

std::vector<bool> Downstream(const Draft& draft, std::vector<VertexId> starts) {
  std::vector<bool> marks(draft.capacity());
  if (starts.empty()) return marks;
  const Readers readers(draft);
  for (const VertexId node : starts) marks[Index(node)] = true;
  while (!starts.empty()) {
    const VertexId node = starts.back();
    starts.pop_back();
    for (const Readers::Use& use : readers.Of(node)) {
      if (marks[Index(use.reader)]) continue;
      marks[Index(use.reader)] = true;
      starts.push_back(use.reader);
    }
  }
  return marks;
}

std::vector<bool> WorthWaitingFor(Draft& draft) {
  return Downstream(draft, draft.Select([&](VertexId node) {
    const Traits traits = draft.TraitsOf(node);
    return traits.IsControlFlow() || traits.effect == Effect::kWrites;
  }));
}

Enclosure EnclosureOf(Draft& draft, VertexId node) {
  using enum tf::OpClass;
  const auto goes_back = [&](const Edge& input) {
    return draft.TraitsOf(input.source).op_class == kNextIteration;
  };
  std::int64_t loops_left = 0;
  std::int64_t branches_left = 0;
  Enclosure enclosure = Enclosure::kNone;
  while (true) {
    const tf::OpClass op_class = draft.TraitsOf(node).op_class;
    const std::span<const Edge> inputs = draft.Inputs(node);
    if (op_class == kNextIteration && loops_left == 0) return Enclosure::kLoop;
    if (op_class == kExit) ++loops_left;
    if (op_class == kEnter && --loops_left < 0) return Enclosure::kLoop;
    if (op_class == kMerge && loops_left == 0) ++branches_left;
    if (op_class == kSwitch && loops_left == 0 && --branches_left < 0) {
      enclosure = Enclosure::kBranch;
    }
    const auto next = std::ranges::find_if_not(inputs, goes_back);
    if (next == inputs.end()) return enclosure;
    node = next->source;
  }
}

}  // namespace phasor::rewrite
