#include "engine/served/locate.h"

#include <algorithm>
#include <format>
#include <optional>
#include <ranges>

#include "engine/base/sorted.h"
#include "engine/base/walk.h"
#include "engine/explain.h"
#include "engine/graph/columns.h"
#include "engine/graph/names.h"
#include "engine/graph/scan.h"
#include "engine/served/layers.h"
#include "engine/served/served.h"
#include "text/format.h"
#include "text/words.h"

namespace phasor {
namespace {

using served::ServedGraph;

/// Each signature that is searched keeps its served graph in memory.
constexpr std::size_t kMostSignaturesSearched = 64;

struct InnerMatch {
  ServedGraph* graph;
  Endpoint tensor;
};

[[noreturn]] void RefuseSeveral(std::string_view typed, std::string_view what,
                                std::vector<std::string> names) {
  constexpr std::size_t kMostListed = 20;
  std::ranges::sort(names);
  const std::size_t count = names.size();
  names.resize(std::min(count, kMostListed));
  Refuse(ErrorKind::kUsage, "'{}' could be {} {}; name one of them: {}{}", typed, count, what,
         Join(names, ", "), count > kMostListed ? ", ..." : "");
}

bool IsTopLevel(const Graph& graph, std::string_view typed) {
  return typed.starts_with('@') ||
         graph.Find(VertexKind::kNode, TensorName::Parse(typed).node) != VertexId::kNone;
}

std::optional<Endpoint> MatchIn(ServedGraph& served, std::string_view typed) {
  const Graph& graph = served.graph();
  if (typed.starts_with('@')) {
    const VertexId entry = FindEntry(graph, typed.substr(1));
    return entry == VertexId::kNone ? std::nullopt : std::optional(graph.Anchor(entry));
  }
  const auto [name, port] = TensorName::Parse(typed);
  VertexId node = graph.Find(VertexKind::kNode, name);
  if (const auto namesakes = served.Namesakes(name);
      node == VertexId::kNone && !namesakes.empty()) {
    if (namesakes.size() > 1) RefuseSeveral(typed, "nodes", SortedNames(graph, namesakes));
    node = namesakes.front();
  }
  if (node != VertexId::kNone) return Endpoint{node, port.value_or(kControlPort)};
  if (port.value_or(0) != 0) return std::nullopt;
  const std::vector<served::Layer> layers = MatchLayers(served, name);
  std::vector<std::string> tensors;
  for (const served::Layer& layer : layers) {
    for (const Endpoint output : layer.outputs) tensors.push_back(NameOf(graph, output));
  }
  SortUnique(tensors);
  if (tensors.size() > 1) RefuseSeveral(typed, "tensors", std::move(tensors));
  return layers.empty() ? std::nullopt : std::optional(layers.front().outputs.front());
}

std::optional<InnerMatch> MatchAnywhere(Engine& engine, std::string_view typed) {
  ServedGraph& main = served::ServedGraphOf(engine);
  if (const auto tensor = MatchIn(main, typed)) return InnerMatch{&main, *tensor};
  const served::Model& model = served::ModelOf(engine);
  if (!model.main().in_force || typed.starts_with('@')) return std::nullopt;
  for (const served::EntryPoint& entry :
       model.entries() | std::views::take(kMostSignaturesSearched)) {
    ServedGraph& other = served::ServedGraphOf(engine, entry);
    if (const auto tensor = MatchIn(other, typed)) return InnerMatch{&other, *tensor};
  }
  return std::nullopt;
}

std::string HintForLayer(ServedGraph& served, std::string_view typed) {
  std::vector<VertexId> nodes;
  ForEachNode(served.graph(), [&](VertexId node) { nodes.push_back(node); });
  const std::vector<served::Layer> layers = ListLayers(served, nodes);
  std::vector<std::string_view> names;
  names.reserve(layers.size());
  for (const served::Layer& layer : layers) {
    const std::string_view scope = layer.scope;
    names.push_back(typed.contains('/') ? scope : scope.substr(scope.rfind('/') + 1));
  }
  return DidYouMean(typed, names);
}

[[noreturn]] void RefuseUnknown(Engine& engine, ServedGraph& served, std::string_view typed) {
  const Graph& top = engine.state().graph;
  const std::string_view name = TensorName::Parse(typed).node;
  if (!served.is_top() && FindEntry(top, name) == VertexId::kNone) {
    std::string hint = HintFor(served.graph(), VertexKind::kNode, name, "");
    if (hint.empty()) hint = HintForLayer(served, name);
    Refuse(ErrorKind::kUnknownNode, "there is no node or layer '{}'{}", name,
           !hint.empty() ? hint
                         : HintFor(top, VertexKind::kNode, name,
                                   "; `phasor status` lists layers, and `phasor order` nodes"));
  }
  FindNode(top, typed);
  Refuse(ErrorKind::kUnknownNode, "the signature does not need '{}'; name a node that it does",
         name);
}

/// Returns nullopt for a top-level name.
std::optional<InnerMatch> MatchInside(Engine& engine, std::string_view typed) {
  const Graph& top = engine.state().graph;
  if (typed.starts_with('@')) {
    RefuseOtherSignatures(engine, typed);
    // A model with no signature has its functions for outputs.
    const bool known = FindEntry(top, typed.substr(1)) != VertexId::kNone;
    return known || served::ModelOf(engine).main().in_force ? std::nullopt
                                                            : MatchAnywhere(engine, typed);
  }
  if (IsTopLevel(top, typed)) return std::nullopt;
  const std::optional<InnerMatch> match = MatchAnywhere(engine, typed);
  if (!match) RefuseUnknown(engine, served::ServedGraphOf(engine), typed);
  return match;
}

std::string NameOfMatch(const InnerMatch& match, std::string_view typed) {
  return typed.starts_with('@') ? std::string(typed) : NameOf(match.graph->graph(), match.tensor);
}

}  // namespace

void RefuseOtherSignatures(Engine& engine, std::string_view typed) {
  if (!typed.starts_with('@')) return;
  const Graph& top = engine.state().graph;
  const std::string_view name = typed.substr(1);
  if (FindEntry(top, name) != VertexId::kNone || !ColumnInputs(top, name).empty()) return;
  const served::Model& model = served::ModelOf(engine);
  // A signature that was given or edited may have left the name out on purpose.
  if (model.main().key.empty()) return;
  for (const served::EntryPoint& entry : model.entries()) {
    for (const auto* ports : {&entry.outputs, &entry.inputs}) {
      if (!std::ranges::contains(*ports, name, &served::Port::name)) continue;
      Refuse(
          ErrorKind::kUnknownNode,
          "'{0}' belongs to the signature '{1}', but '{2}' is in force; give --signature-key {1}",
          typed, entry.key, model.main().key);
    }
  }
}

Located Locate(Engine& engine, std::string_view typed) {
  const std::optional<InnerMatch> match = MatchInside(engine, typed);
  if (!match) return {engine, std::string(typed)};
  const bool at_top =
      !typed.starts_with('@') && match->graph->OriginOf(match->tensor.vertex) != VertexId::kNone;
  return {at_top ? engine : match->graph->engine(), NameOfMatch(*match, typed)};
}

Engine& LocateAll(Engine& engine, std::span<std::string* const> names) {
  Engine* holder = &engine;
  for (std::string* name : names) {
    Located located = Locate(engine, *name);
    if (&located.engine != &engine) {
      if (holder != &engine && holder != &located.engine) {
        Refuse(ErrorKind::kUsage,
               "'{}' lies in another signature than the names before it; ask "
               "about each signature apart",
               *name);
      }
      holder = &located.engine;
    }
    *name = std::move(located.name);
  }
  return *holder;
}

std::vector<VertexId> ResolveAtTopLevel(Engine& engine, std::string_view target) {
  const Graph& top = engine.state().graph;
  const std::optional<InnerMatch> match = MatchInside(engine, target);
  if (!match) return ResolveTarget(top, target);
  const ServedGraph& served = *match->graph;
  const Graph& graph = served.graph();
  std::vector<VertexId> found;
  SparseWalk<VertexId> walk;
  const auto reach = [&](Endpoint tensor) {
    const VertexId origin = served.OriginOf(tensor.vertex);
    origin == VertexId::kNone ? walk.AddOnce(tensor.vertex)
                              : found.push_back(top.Resolve({origin, tensor.port}));
  };
  std::ranges::for_each(FindTarget(graph, NameOfMatch(*match, target)), reach);
  walk.Run(
      [&](VertexId node) { std::ranges::for_each(graph.Inputs(node), reach, &Edge::endpoint); });
  SortUnique(found);
  return found;
}

std::vector<VertexId> TryResolveAtTopLevel(Engine& engine, std::string_view target) {
  const Graph& top = engine.state().graph;
  std::vector<VertexId> found = TryResolveTarget(top, target);
  if (!found.empty()) return found;
  const auto resolve = [&] {
    const bool exists = target.starts_with('@') ? !ColumnInputs(top, target.substr(1)).empty()
                                                : MatchAnywhere(engine, target).has_value();
    return exists ? ResolveAtTopLevel(engine, target) : found;
  };
  return Attempt(resolve).value_or(found);
}

InnerTensor FindInner(Engine& engine, std::string_view typed, std::string_view signature_key) {
  const served::Model& model = served::ModelOf(engine);
  const served::EntryPoint* entry =
      signature_key.empty() ? &model.main() : model.Find(signature_key);
  if (entry == nullptr) {
    Refuse(ErrorKind::kUsage, "there is no signature '{}'; `phasor status` lists them",
           signature_key);
  }
  ServedGraph& graph = served::ServedGraphOf(engine, *entry);
  const std::optional<Endpoint> tensor = MatchIn(graph, typed);
  if (!tensor) RefuseUnknown(engine, graph, typed);
  InnerTensor inner = {.port = tensor->port, .name = NameOf(graph.graph(), tensor->vertex)};
  const std::uint32_t index = graph.IndexOf(tensor->vertex);
  inner.path = index == served::kNoNode ? std::vector{inner.name} : graph.flat().PathOf(index);
  inner.in_body = graph.flat().IsInBody(index);
  return inner;
}

}  // namespace phasor
