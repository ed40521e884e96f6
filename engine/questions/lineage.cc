#include "engine/questions/lineage.h"

#include "engine/explain.h"
#include "engine/graph/names.h"
#include "engine/lineage/precise/precise_inputs.h"
#include "engine/lineage/reach.h"
#include "engine/lineage/tft/tft_keys.h"
#include "engine/served/locate.h"
#include "engine/served/served.h"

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
  const auto [holder, name] = Locate(engine, target);
  EngineState& state = holder.state();
  const std::vector<Endpoint> components = FindSoundTarget(state, name);
  return SortedNameViews(state.graph, InputsOf(state, components, precise));
}

UnusedInputs GetUnusedInputs(Engine& engine, bool precise) {
  const bool in_force = served::ModelOf(engine).main().in_force;
  EngineState& state = (in_force ? engine : served::ServedGraphOf(engine).engine()).state();
  const Graph& graph = state.graph;
  const auto read_by = [&](VertexKind kind, std::size_t first_edge) {
    std::vector<Endpoint> read;
    for (const VertexId id : graph.All(kind)) {
      for (const Edge& edge : graph.Edges(id).subspan(first_edge)) read.push_back(edge.endpoint());
    }
    RequireNoError(state, Resolve(graph, read));
    std::vector<VertexId> inputs = InputsOf(state, read, precise);
    std::ranges::sort(inputs);
    return inputs;
  };
  const std::vector<VertexId> of_outputs = read_by(VertexKind::kOutput, 0);
  const std::vector<VertexId> of_needs = read_by(VertexKind::kReplacement, 1);
  std::vector<VertexId> unused;
  std::vector<VertexId> analysis_only;
  for (const VertexId id : graph.All(VertexKind::kInput)) {
    if (std::ranges::binary_search(of_outputs, id)) continue;
    (std::ranges::binary_search(of_needs, id) ? analysis_only : unused).push_back(id);
  }
  return {SortedNames(graph, unused), SortedNames(graph, analysis_only)};
}

std::vector<std::string> GetSources(Engine& engine, std::string_view node, bool data_only) {
  const auto [holder, name] = Locate(engine, node);
  EngineState& state = holder.state();
  const VertexId id = FindNode(state.graph, name);
  Reach& reach = data_only ? state.Get<DataSources>() : state.Get<Sources>();
  std::vector<std::string> tensors;
  for (const VertexId source : reach.Members({&id, 1})) {
    tensors.push_back(NameOf(state.graph, Endpoint{source, 0}));
  }
  std::ranges::sort(tensors);
  return tensors;
}

std::optional<std::string> GetFingerprint(Engine& engine, std::string_view target, Scheme scheme) {
  if (&Locate(engine, target).engine != &engine) served::CarryContents(engine);
  const auto [holder, name] = Locate(engine, target);
  EngineState& state = holder.state();
  const std::vector<Endpoint> components = FindSoundTarget(state, name);
  if (scheme == Scheme::kTft) return state.Get<TftKeys>().Of(components);
  return state.fingerprints.Of(components).Hex();
}

}  // namespace phasor
