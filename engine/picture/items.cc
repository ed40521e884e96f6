#include "engine/picture/items.h"

#include <array>

#include "engine/graph/columns.h"
#include "engine/graph/label.h"
#include "engine/graph/names.h"
#include "engine/served/locate.h"
#include "text/utf8.h"

namespace phasor::picture {
namespace {

bool SignatureHasError(EngineState& state) {
  const Graph& graph = state.graph;
  for (const VertexId id : graph.All(VertexKind::kOutput)) {
    for (const Edge& edge : graph.Edges(id)) {
      if (state.readiness.Of(graph.Resolve(edge.endpoint())).has_error()) return true;
    }
  }
  for (const VertexId id : graph.All(VertexKind::kReplacement)) {
    if (state.readiness.OfNeeds(id).has_error()) return true;
  }
  for (const VertexId id : graph.All(VertexKind::kInitializer)) {
    if (state.readiness.Of(id).has_error()) return true;
  }
  return false;
}

}  // namespace

std::string_view Word(State state) {
  constexpr std::array kWords = {"outside",  "ready",   "replaced", "waiting",
                                 "runnable", "blocked", "error"};
  return kWords[static_cast<std::size_t>(state)];
}

std::string_view Word(Role role) {
  constexpr std::array kWords = {"input", "analyzer", "output",   "node",   "scope",
                                 "layer", "body",     "entering", "leaving"};
  return kWords[static_cast<std::size_t>(role)];
}

std::string_view Word(Line line) {
  constexpr std::array kWords = {"data", "back", "control", "fills", "gap"};
  return kWords[static_cast<std::size_t>(line)];
}

std::string_view Word(Change change) {
  constexpr std::array kWords = {"", "added", "removed", "changed"};
  return kWords[static_cast<std::size_t>(change)];
}

State StateOf(Findings findings) {
  if (findings.has_error()) return State::kError;
  return findings.ready() ? State::kReady : State::kWaiting;
}

Item ReplacementItem(EngineState& state, VertexId replacement) {
  Item item = {.target = NameOf(state.graph, replacement),
               .state = State::kReplaced,
               .label = std::string(LabelOf(state.graph, replacement))};
  if (state.ledger.IsReplaced(replacement)) return item;
  const Findings needs = state.readiness.OfNeeds(replacement);
  item.state = needs.ready() ? State::kRunnable : State::kBlocked;
  if (needs.has_error()) item.state = State::kError;
  item.stale = state.ledger.IsStale(replacement);
  return item;
}

State NodeStates::Of(Findings findings) {
  if (!findings.has_error()) return StateOf(findings);
  if (!signature_has_error_) signature_has_error_ = SignatureHasError(state_);
  return *signature_has_error_ ? State::kError : State::kOutside;
}

Item NodeStates::ItemOf(VertexId node) {
  if (&drawn_ == &state_) return TopLevelItem(node);
  std::string name(drawn_.graph.Name(node));
  const VertexId origin = state_.graph.Find(VertexKind::kNode, name);
  if (origin != VertexId::kNone) return TopLevelItem(origin);
  // Nothing is ever replaced in a served graph, so what waits there may be ready all the same.
  if (drawn_.readiness.Of(node).ready()) return {std::move(name)};
  const State state = Of(FindingsOf(state_, TryResolveAtTopLevel(top_, name)));
  return {std::move(name), state};
}

Item NodeStates::TopLevelItem(VertexId node) {
  const Graph& graph = state_.graph;
  VertexId stand_in = graph.Resolve({node, kControlPort});
  if (stand_in == node && graph[node].Has(kHasStandIn)) {
    graph.ForEachChild(node, [&](const Edge& edge) {
      if (edge.kind == EdgeKind::kOwner && graph.Kind(edge.reader) == VertexKind::kReplacement) {
        stand_in = edge.reader;
      }
    });
  }
  if (graph.Kind(stand_in) == VertexKind::kReplacement) return ReplacementItem(state_, stand_in);
  return {std::string(graph.Name(node)), Of(state_.readiness.Of(stand_in))};
}

void AddRole(const Graph& graph, VertexId node, Box& box) {
  graph.ForEachReader(node, [&](const Edge& edge) {
    const VertexKind kind = graph.Kind(edge.reader);
    if (box.role != Role::kNode || (kind != VertexKind::kInput && kind != VertexKind::kOutput)) {
      return;
    }
    box.role = kind == VertexKind::kInput ? Role::kInput : Role::kOutput;
    box.subtitle += std::format(" · {}", Word(box.role));
    if (graph.Name(edge.reader) != graph.Name(node))
      box.subtitle += " " + NameOf(graph, edge.reader);
  });
}

std::string InputTarget(const Graph& graph, VertexId input) {
  if (graph.Edges(input).empty()) return "@" + NameOf(graph, input);
  return NameOf(graph, graph.Anchor(input));
}

InputTitles::InputTitles(const Graph& top) {
  for (const InputColumn& column : FindInputColumns(top)) {
    for (const VertexId input : column.inputs) columns_[top.Name(input)] = column.name;
  }
}

std::string InputTitles::operator()(std::string_view input) const {
  const auto found = columns_.find(input);
  return found == columns_.end() ? std::string(input)
                                 : std::format("{} ({})", found->second, input);
}

bool IsAnalyzer(Engine& engine, std::string_view target, std::span<const VertexId> starts) {
  return starts.size() == 1 && engine.state().graph.Kind(starts[0]) == VertexKind::kReplacement &&
         &Locate(engine, target).engine == &engine;
}

std::string_view AnalyzerOf(const Graph& graph, VertexId replacement) {
  std::string_view text = graph.Text(replacement);
  text = text.substr(0, text.rfind(" #"));
  if (text.ends_with(']')) text = text.substr(0, text.rfind('['));
  return text;
}

std::string_view ScopeOf(std::string_view name) {
  const std::size_t slash = name.rfind('/');
  return name.substr(0, slash == std::string_view::npos ? 0 : slash);
}

bool IsInScope(std::string_view name, std::string_view scope) {
  return scope.empty() ||
         (name.starts_with(scope) && (name.size() == scope.size() || name[scope.size()] == '/'));
}

std::string Shortened(std::string_view text, std::size_t most) {
  return std::format("{}{}", Utf8Prefix(text, most), text.size() > most ? "…" : "");
}

std::string Counted(std::uint64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return std::format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

Wait FindWait(Engine& engine, std::string_view target) {
  EngineState& state = engine.state();
  const Graph& graph = state.graph;
  Wait wait = {.starts = ResolveAtTopLevel(engine, target)};
  if (IsAnalyzer(engine, target, wait.starts)) {
    wait.replacement = wait.starts[0];
    wait.starts.clear();
    if (!state.ledger.IsReplaced(wait.replacement)) wait.starts = NeedsOf(graph, wait.replacement);
  }
  if (FindingsOf(state, wait.starts).ready()) return wait;
  wait.explanation = Explain(state, wait.starts);
  if (wait.replacement != VertexId::kNone) {
    wait.explanation.path.emplace_back(graph.Name(NodeOf(graph, wait.replacement)));
  }
  return wait;
}

std::size_t ShortenPath(std::vector<std::string>& path, std::size_t most) {
  if (path.size() <= most) return 0;
  const std::size_t skipped = path.size() - most;
  path.erase(path.begin() + most / 2, path.begin() + most / 2 + skipped);
  return skipped;
}

}  // namespace phasor::picture
