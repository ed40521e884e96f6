// Removes what only removed nodes read, such as a predicate or the constants of a dead branch.
#include <algorithm>

#include "engine/rewrite/flow.h"
#include "engine/rewrite/passes.h"
#include "engine/tensorflow/node_details.h"

namespace phasor::rewrite {
namespace {

void ForgetLostColocations(Draft& draft) {
  draft.ForEachNode([&](VertexId node) {
    if (!draft.TraitsOf(node).colocated) return;
    const tf::Definition definition = draft.Definition(node);
    std::vector<std::string_view> targets = tf::ColocatedWith(definition);
    const auto is_lost = [&](std::string_view name) { return draft.Find(name) == VertexId::kNone; };
    if (std::erase_if(targets, is_lost) == 0) return;
    draft.Redefine(node, {definition.op, tf::WithColocation(definition, targets)});
  });
}

}  // namespace

void RemoveOrphans(Job& job) {
  if (job.lost_reader.empty()) return;
  Draft& draft = job.draft;
  std::vector<std::uint32_t> readers = CountReaders(draft);
  const auto is_named = [&](VertexId node) {
    return std::ranges::any_of(job.claims.On(node), [&](const Claim& claim) {
      return !job.dead.contains(claim.tensor) &&
             !(claim.is_input && job.overridden.contains(claim.tensor));
    });
  };
  Walk<VertexId> candidates;
  for (const VertexId node : std::exchange(job.lost_reader, {})) candidates.Add(node);
  candidates.Run([&](VertexId node) {
    if (!draft.Has(node) || readers[Index(node)] != 0 || is_named(node)) return;
    const Traits traits = draft.TraitsOf(node);
    const bool stays = traits.effect != Effect::kNone || traits.op_class == tf::OpClass::kExit ||
                       traits.op_class == tf::OpClass::kPlaceholder;
    if (stays) return;
    for (const Edge& input : draft.Inputs(node)) {
      if (--readers[Index(input.source)] == 0) candidates.Add(input.source);
    }
    draft.Remove(node);
  });
  ForgetLostColocations(draft);
}

}  // namespace phasor::rewrite
