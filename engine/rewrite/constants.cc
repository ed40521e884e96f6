#include "engine/rewrite/constants.h"

#include <algorithm>

#include "engine/rewrite/flow.h"

namespace phasor::rewrite {
namespace {

/// Moves the node to a new name, and gives the old one to a node that has the substitutes among its
/// outputs. Readers of the other outputs go to the moved node, so that they wait for nothing new.
void TakeOverName(Draft& draft, VertexId node, const TensorMap& substitutes, TensorMap& moved) {
  std::vector<tf::DataType> types;
  for (std::int32_t port = 0, count = draft.OutputCount(node).value_or(0); port < count; ++port) {
    const std::optional<tf::DataType> type = draft.TypeOf({node, port});
    if (!type) return;
    types.push_back(*type);
  }
  if (types.empty()) return;
  const VertexId original = draft.Add(std::format("{}/original", draft.Name(node)),
                                      draft.Definition(node), draft.CopyInputs(node));
  std::vector<Endpoint> outputs;
  for (std::int32_t port = 0; port < std::ssize(types); ++port) {
    const auto substitute = substitutes.find({node, port});
    outputs.push_back(substitute != substitutes.end() ? substitute->second
                                                      : Endpoint{original, port});
    moved[{node, port}] = outputs.back();
  }
  moved[ControlOf(node)] = ControlOf(original);
  draft.Redefine(node, PassThrough(types, ""));
  draft.SetInputs(node, outputs);
}

}  // namespace

void WriteConstants(Draft& draft, std::span<const Substitution> substitutions,
                    const Claims& claims) {
  const std::vector<Enclosure> enclosures = FindEnclosures(draft);
  TensorMap substitutes;
  std::vector<VertexId> named;
  std::vector<std::pair<VertexId, Endpoint>> pivots;
  for (const auto& [tensor, constant] : substitutions) {
    const VertexId node = tensor.vertex;
    const Traits traits = draft.TraitsOf(node);
    const bool enclosed = enclosures[Index(node)] != Enclosure::kNone;
    const bool is_only_result = tensor.port == 0 && draft.OutputCount(node) == 1;
    if (is_only_result && traits.effect != Effect::kWrites && !traits.IsControlFlow()) {
      std::vector<Endpoint> awaited;
      for (const Edge& input : enclosed ? draft.Inputs(node) : std::span<const Edge>()) {
        awaited.push_back(ControlOn(draft, input.endpoint()));
      }
      draft.Redefine(node, constant);
      draft.SetInputs(node, awaited);
      continue;
    }
    const VertexId added =
        draft.Add(std::format("{}/value_{}", draft.Name(node), tensor.port), constant);
    substitutes[tensor] = {added, 0};
    if (enclosed) {
      pivots.emplace_back(added, tensor);
    } else if (claims.IsFetched(tensor) && !traits.IsControlFlow() &&
               std::ranges::find(named, node) == named.end()) {
      named.push_back(node);
    }
  }
  TensorMap moved = substitutes;
  for (const VertexId node : named) TakeOverName(draft, node, substitutes, moved);
  draft.Rewire(moved);
  // The constants get their control inputs after the rewiring, which would otherwise point a
  // Switch's pivot at the constant that waits for it.
  for (const auto& [constant, tensor] : pivots) {
    const auto renamed = moved.find(ControlOf(tensor.vertex));
    draft.SetInputs(constant,
                    {{renamed != moved.end() ? renamed->second : ControlOn(draft, tensor)}});
  }
}

}  // namespace phasor::rewrite
