#include "engine/questions/deadness.h"

#include "engine/deadness/cluster.h"
#include "engine/deadness/deadness.h"
#include "engine/deadness/formula_text.h"
#include "engine/graph/names.h"
#include "engine/served/locate.h"
#include "engine/state.h"

namespace phasor {
namespace {

using deadness::Deadness;
using deadness::Formula;

Deadness& Settled(Engine& engine) {
  Deadness& analysis = engine.state().Get<Deadness>();
  analysis.Settle();
  return analysis;
}

LiveInput DescribeInput(Deadness& analysis, const Edge& input) {
  const Graph& graph = analysis.graph();
  return {(input.kind == EdgeKind::kControl ? "^" : "") + NameOf(graph, input.endpoint()),
          FormulaText(graph, analysis.formulas(), analysis.Predicate(input.endpoint()))};
}

}  // namespace

Mismatches GetMismatches(Engine& engine) {
  const Deadness::Findings& findings = Settled(engine).findings();
  Mismatches mismatches = {.exact = findings.exact};
  mismatches.nodes.reserve(findings.mismatched.size());
  for (const VertexId node : findings.mismatched) {
    mismatches.nodes.push_back(engine.state().graph.Name(node));
  }
  return mismatches;
}

MismatchDetail ExplainMismatch(Engine& top, std::string_view typed) {
  const auto [engine, node] = Locate(top, typed);
  const Graph& graph = engine.state().graph;
  const VertexId id = FindNode(graph, node);
  Deadness& analysis = Settled(engine);
  const std::optional<Deadness::Difference> difference = analysis.FindDifference(id);
  if (!difference) {
    Refuse(ErrorKind::kUsage, "'{}' has no mismatch to explain; choose a node that is listed",
           node);
  }
  const Formula live = analysis.Predicate(difference->live->endpoint());
  const Formula dead = analysis.Predicate(difference->dead->endpoint());
  return MismatchDetail{DescribeInput(analysis, *difference->live),
                        DescribeInput(analysis, *difference->dead),
                        ExampleText(graph, analysis.formulas(),
                                    analysis.formulas().Choose(dead, Formula::kFalse, live))};
}

std::string GetPredicate(Engine& top, std::string_view typed) {
  const auto [engine, target] = Locate(top, typed);
  const Graph& graph = engine.state().graph;
  const std::vector<Endpoint> tensors = FindTarget(graph, target);
  Deadness& analysis = Settled(engine);
  std::vector<Formula> predicates;
  predicates.reserve(tensors.size());
  for (const Endpoint tensor : tensors) predicates.push_back(analysis.Predicate(tensor));
  return FormulaText(graph, analysis.formulas(), analysis.formulas().All(predicates));
}

ClusterVerdict CheckCluster(Engine& top, std::span<const std::string> typed) {
  std::vector<std::string> nodes(typed.begin(), typed.end());
  std::vector<std::string*> names;
  names.reserve(nodes.size());
  for (std::string& node : nodes) names.push_back(&node);
  Engine& engine = LocateAll(top, names);
  std::vector<VertexId> members;
  members.reserve(nodes.size());
  for (const std::string& node : nodes) members.push_back(FindNode(engine.state().graph, node));
  std::vector<std::string> reasons =
      FindObstacles(Settled(engine), engine.state().context(), std::move(members));
  return ClusterVerdict{reasons.empty(), std::move(reasons)};
}

}  // namespace phasor
