#include "engine/picture/inspect.h"

#include "engine/graph/names.h"
#include "engine/lineage/reach.h"
#include "engine/picture/items.h"
#include "engine/progress.h"
#include "engine/questions/describe.h"
#include "engine/questions/lineage.h"
#include "engine/questions/phases.h"
#include "engine/tensorflow/text_forms.h"

namespace phasor::picture {
namespace {

constexpr std::size_t kMostWaitedFor = 12;
constexpr std::size_t kMostListedSteps = 24;
constexpr std::size_t kMostValueBytes = 400;
constexpr std::size_t kMostDefinitionBytes = 4096;

char Lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

Hit HitOf(EngineState& state, NodeStates& nodes, VertexId id) {
  const Graph& graph = state.graph;
  const std::string name(graph.Name(id));
  if (graph.IsNode(id)) {
    const Item item = nodes.ItemOf(id);
    return {item, item.target == name ? Role::kNode : Role::kAnalyzer, name};
  }
  if (graph.Kind(id) == VertexKind::kInput) return {{InputTarget(graph, id)}, Role::kInput, name};
  const Findings findings = FindingsOf(state, ResolveTarget(graph, "@" + name));
  return {{"@" + name, StateOf(findings)}, Role::kOutput, name};
}

void DescribeDefinition(Engine& engine, VertexId node, Details& details) {
  const Graph& graph = engine.state().graph;
  details.node = graph.Name(node);
  details.op = graph.Definition(node).op;
  if (graph.Definition(node).details.size() > kMostDefinitionBytes) return;
  const std::string node_def = DescribeNode(engine, details.node).node_def;
  if (node_def.size() > kMostDefinitionBytes) return;
  details.definition = tf::ToText(tf::Message::kNodeDef, node_def).value_or("");
}

}  // namespace

std::vector<Hit> Search(Engine& engine, std::string_view text, std::size_t most) {
  EngineState& state = engine.state();
  const Graph& graph = state.graph;
  Settle(state);
  if (text.starts_with('@')) text.remove_prefix(1);
  constexpr VertexKind kKinds[] = {VertexKind::kOutput, VertexKind::kInput, VertexKind::kNode};
  NodeStates nodes(state);
  std::vector<Hit> hits;
  for (const VertexKind kind : kKinds) {
    const VertexId id = graph.Find(kind, text);
    if (id != VertexId::kNone && hits.size() < most) hits.push_back(HitOf(state, nodes, id));
  }
  std::string wanted(text);
  std::ranges::transform(wanted, wanted.begin(), Lower);
  std::string lowered;
  for (const VertexKind kind : kKinds) {
    for (const VertexId id : graph.All(kind)) {
      if (hits.size() == most) return hits;
      state.meter.Poll();
      const std::string_view name = graph.Name(id);
      lowered.resize(name.size());
      std::ranges::transform(name, lowered.begin(), [](char c) { return Lower(c); });
      if (lowered.find(wanted) != std::string::npos && name != text) {
        hits.push_back(HitOf(state, nodes, id));
      }
    }
  }
  return hits;
}

Details Inspect(Engine& engine, std::string_view target) {
  EngineState& state = engine.state();
  const Graph& graph = state.graph;
  Settle(state);
  Wait wait = FindWait(state, target);
  const Findings findings = FindingsOf(state, wait.starts);
  NodeStates nodes(state);
  Details details = {{std::string(target), nodes.Of(findings)}};
  details.phase = findings.passes;
  if (wait.replacement != VertexId::kNone) {
    details = {ReplacementItem(state, wait.replacement)};
    details.phase = state.readiness.Of(wait.replacement).passes;
    details.analyzer = DescribeReplacement(graph, wait.replacement).analyzer;
    details.value = GetValue(engine, target).value_or("");
    if (details.value.size() > kMostValueBytes) {
      details.value.replace(kMostValueBytes, std::string::npos, "…");
    }
  }
  if (const std::vector<Endpoint> parts = FindTarget(graph, target); !parts.empty()) {
    DescribeDefinition(engine, parts[0].vertex, details);
  }

  for (const VertexId id : WaitedFor(state, wait.starts)) {
    if (++details.waits_for_count > kMostWaitedFor) continue;
    details.waits_for.push_back(ReplacementItem(state, id));
  }
  details.skipped = ShortenPath(wait.explanation.path, kMostListedSteps);
  for (const std::string& name : wait.explanation.path) {
    details.path.push_back(nodes.ItemOf(graph.Find(VertexKind::kNode, name)));
  }
  details.error = wait.explanation.error;
  return details;
}

Features FeaturesOf(Engine& engine, std::string_view target) {
  const Graph& graph = engine.state().graph;
  std::vector<VertexId> starts = ResolveTarget(graph, target);
  const bool is_analyzer = IsOneReplacement(graph, starts);
  if (is_analyzer) starts = NeedsOf(graph, starts[0]);
  Features features = {SortedNames(graph, engine.state().Get<NeededInputs>().Members(starts))};
  if (is_analyzer || graph.Count(VertexKind::kFunction) == 0) return features;
  const std::size_t fed = features.names.size();
  if (const auto precise = Attempt([&] { return GetInputs(engine, target, /*precise=*/true); })) {
    features.names.assign(precise->begin(), precise->end());
  }
  features.only_fed = fed - features.names.size();
  return features;
}

}  // namespace phasor::picture
