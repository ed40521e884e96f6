#include "engine/questions/lineage.h"

#include "engine/explain.h"
#include "engine/graph/names.h"
#include "engine/lineage/precise/precise_inputs.h"
#include "engine/lineage/reach.h"
#include "engine/lineage/tft/tft_keys.h"

namespace phasor {
namespace {

/// The components of a target whose walk has no error.
std::vector<Endpoint> FindSoundTarget(EngineState& state, std::string_view target) {
  std::vector<Endpoint> components = FindTarget(state.graph, target);
  RequireNoError(state, Resolve(state.graph, components));
  return components;
}

std::vector<VertexId> InputsOf(EngineState& state, std::span<const Endpoint> tensors,
                               bool precise) {
  if (precise) return state.Get<PreciseInputs>().Members(tensors);
  return state.Get<NeededInputs>().Members(Resolve(state.graph, tensors));
}

}  // namespace

std::vector<std::string_view> GetInputs(Engine& engine, std::string_view target, bool precise) {
  EngineState& state = engine.state();
  const std::vector<Endpoint> components = FindSoundTarget(state, target);
  return SortedNameViews(state.graph, InputsOf(state, components, precise));
}

std::vector<std::string> GetUnusedInputs(Engine& engine, bool precise) {
  EngineState& state = engine.state();
  const Graph& graph = state.graph;
  std::vector<Endpoint> read;
  for (const VertexId id : graph.All(VertexKind::kOutput)) {
    for (const Edge& component : graph.Edges(id)) read.push_back(component.endpoint());
  }
  for (const VertexId id : graph.All(VertexKind::kReplacement)) {
    for (const Edge& need : graph.Edges(id).subspan(1)) read.push_back(need.endpoint());
  }
  RequireNoError(state, Resolve(graph, read));
  std::vector<VertexId> used = InputsOf(state, read, precise);
  std::ranges::sort(used);
  std::vector<VertexId> unused;
  for (const VertexId id : graph.All(VertexKind::kInput)) {
    if (!std::ranges::binary_search(used, id)) unused.push_back(id);
  }
  return SortedNames(graph, unused);
}

std::vector<std::string> GetSources(Engine& engine, std::string_view node, bool data_only) {
  EngineState& state = engine.state();
  const VertexId id = FindNode(state.graph, node);
  Reach& reach = data_only ? state.Get<DataSources>() : state.Get<Sources>();
  std::vector<std::string> tensors;
  for (const VertexId source : reach.Members({&id, 1})) {
    tensors.push_back(NameOf(state.graph, Endpoint{source, 0}));
  }
  std::ranges::sort(tensors);
  return tensors;
}

std::optional<std::string> GetFingerprint(Engine& engine, std::string_view target, Scheme scheme) {
  EngineState& state = engine.state();
  const std::vector<Endpoint> components = FindSoundTarget(state, target);
  if (scheme == Scheme::kTft) return state.Get<TftKeys>().Of(components);
  return state.fingerprints.Of(components).Hex();
}

}  // namespace phasor
