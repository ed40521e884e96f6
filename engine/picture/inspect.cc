#include "engine/picture/inspect.h"

#include <format>

#include "engine/graph/names.h"
#include "engine/lineage/reach.h"
#include "engine/picture/items.h"
#include "engine/picture/tensors.h"
#include "engine/progress.h"
#include "engine/questions/describe.h"
#include "engine/questions/lineage.h"
#include "engine/questions/phases.h"
#include "engine/served/locate.h"
#include "engine/served/served.h"
#include "engine/structure/listing.h"
#include "engine/tensorflow/text_forms.h"

namespace phasor::picture {
namespace {

constexpr std::size_t kMostWaitedFor = 12;
constexpr std::size_t kMostListedSteps = 24;
constexpr std::size_t kMostListedTensors = 64;
constexpr std::size_t kMostValueBytes = 400;
constexpr std::size_t kMostDefinitionBytes = 4096;

/// For a node whose NodeDef is too long to show, or has no text form.
std::string ShortDefinition(const Graph& graph, VertexId node, const Listed<Tensor>& reads) {
  const tf::Definition definition = graph.Definition(node);
  std::string text = std::format("name: {:?}\nop: {:?}\n", graph.Name(node), definition.op);
  for (const Tensor& input : reads.first) text += std::format("input: {:?}\n", input.name);
  if (reads.count > reads.first.size()) {
    text += std::format("… {}\n", Counted(reads.count - reads.first.size(), "more input"));
  }
  if (!definition.Device().empty()) text += std::format("device: {:?}\n", definition.Device());
  for (const auto& [name, value] : definition.Attrs()) {
    text += std::format("{} = {}\n", name, Shortened(AttrText(value), kMostValueBytes));
  }
  return Shortened(text, 4 * kMostDefinitionBytes);
}

/// For a node inside a function, which Locate() found in `holder`.
void DescribePlace(Engine& engine, const Engine& holder, VertexId node, Details& details) {
  served::ServedGraph* graph = &served::ServedGraphOf(engine);
  for (const served::EntryPoint& entry : served::ModelOf(engine).entries()) {
    if (&graph->engine() == &holder) break;
    graph = &served::ServedGraphOf(engine, entry);
    details.signature = entry.key;
  }
  details.wiring = graph->IsWiring(node);
}

void DescribeTarget(Engine& engine, std::string_view target, Details& details) {
  const auto [holder, name] = Locate(engine, target);
  const Graph& graph = holder.state().graph;
  const std::vector<Endpoint> parts = FindTarget(graph, name);
  if (parts.empty()) return;
  const VertexId node = parts[0].vertex;
  const TensorTypes types(engine, graph);
  details.node = graph.Name(node);
  details.op = graph.Definition(node).op;
  if (&holder != &engine) DescribePlace(engine, holder, node, details);
  if (name.starts_with('@')) {
    for (const Endpoint part : parts) details.tensors.Add(types.Describe(part), kMostListedTensors);
  } else if (!details.wiring) {
    details.tensors = types.OutputsOf(node, kMostListedTensors);
  }
  const std::span<const Edge> inputs = graph.Inputs(node);
  details.reads.count = inputs.size();
  for (const Edge& input : inputs.first(std::min(inputs.size(), kMostListedTensors))) {
    details.reads.first.push_back(input.port == kControlPort
                                      ? Tensor{std::format("^{}", graph.Name(input.source))}
                                      : types.Describe(input.endpoint()));
  }

  if (details.wiring) return;
  if (graph.Definition(node).details.size() <= kMostDefinitionBytes &&
      inputs.size() <= kMostListedTensors) {
    const std::string node_def = DescribeNode(holder, details.node).node_def;
    details.definition = tf::ToText(tf::Message::kNodeDef, node_def).value_or("");
  }
  details.shortened = details.definition.empty();
  if (details.shortened) details.definition = ShortDefinition(graph, node, details.reads);
}

}  // namespace

Details Inspect(Engine& engine, std::string_view target) {
  EngineState& state = engine.state();
  const Graph& graph = state.graph;
  Settle(state);
  Wait wait = FindWait(engine, target);
  const Findings findings = FindingsOf(state, wait.starts);
  NodeStates nodes(engine);
  Details details = {{std::string(target), nodes.Of(findings)}};
  details.phase = findings.passes;
  if (wait.replacement != VertexId::kNone) {
    details = {ReplacementItem(state, wait.replacement)};
    details.phase = state.readiness.Of(wait.replacement).passes;
    details.analyzer = DescribeReplacement(graph, wait.replacement).analyzer;
    details.value = Shortened(GetValue(engine, details.target).value_or(""), kMostValueBytes);
  }
  DescribeTarget(engine, target, details);

  for (const VertexId id : WaitedFor(state, wait.starts)) {
    details.waits_for.Add(ReplacementItem(state, id), kMostWaitedFor);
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
  std::vector<VertexId> starts = ResolveAtTopLevel(engine, target);
  const bool is_analyzer = IsAnalyzer(engine, target, starts);
  if (is_analyzer) starts = NeedsOf(graph, starts[0]);
  Features features = {SortedNames(graph, engine.state().Get<NeededInputs>().Members(starts))};
  if (is_analyzer || graph.Count(VertexKind::kFunction) == 0) return features;
  const std::size_t fed = features.names.size();
  if (const auto precise = Attempt([&] { return GetInputs(engine, target, /*precise=*/true); })) {
    features.names.assign(precise->begin(), precise->end());
  }
  features.only_fed = fed - std::min(fed, features.names.size());
  return features;
}

}  // namespace phasor::picture
