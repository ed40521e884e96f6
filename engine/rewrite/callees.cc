#include "engine/rewrite/callees.h"

#include <algorithm>

#include "engine/base/walk.h"
#include "engine/graph/calls.h"

namespace phasor::rewrite {
namespace {

/// The attribute by which a function or a call asks to stay one unit, or nothing.
std::string_view FindUnitMarker(const std::vector<tf::Attr>& attrs) {
  for (const auto& [name, value] : attrs) {
    const bool is_flag = name == "_noinline" || name == "_XlaMustCompile" || name == "_XlaCompile";
    if ((is_flag && value.Bool() == true) || name == "_implements" || name == "api_implements" ||
        name == "_tpu_replicate") {
      return name;
    }
  }
  return {};
}

/// Only the XLA compiler can run its own ops, or a replicated computation.
bool NeedsXla(Library& library, tf::Definition call) {
  return std::ranges::any_of(library.CalledBy({&call, 1}), [](const tf::Function* function) {
    return std::ranges::any_of(function->nodes, [](const tf::BodyNode& node) {
      return node.definition.op.starts_with("Xla") || node.definition.Find("_tpu_replicate");
    });
  });
}

/// Such a node finds its resource by its own name, which inlining changes.
bool IsKnownByName(const tf::OpFacts* op, tf::Definition node) {
  if (op == nullptr || !op->stateful || op->FindAttr("shared_name") == nullptr) return false;
  return node.Find("shared_name").value_or(tf::AttrValue()).String().value_or("").empty();
}

}  // namespace

void GraphSize::Add(GraphSize more) {
  constexpr std::uint64_t kVast = std::uint64_t{1} << 60;
  nodes = std::min(nodes + more.nodes, kVast);
  bytes = std::min(bytes + more.bytes, kVast);
}

Callees::Callees(Draft& draft, bool protect, bool inlines_marked)
    : draft_(draft), library_(draft.library()), protect_(protect), inlines_marked_(inlines_marked) {
  MeasureLibrary();
}

void Callees::MeasureLibrary() {
  struct Tally {
    GraphSize bulk;
    std::size_t calls_left = 0;
    std::vector<VertexId> callers;
  };
  const Graph& graph = draft_.graph();
  std::map<VertexId, Tally> tallies;
  Walk<VertexId> done;
  for (const VertexId function : graph.All(VertexKind::kFunction)) {
    const tf::Function& parsed = library_.Parsed(function);
    Tally& tally = tallies[function];
    tally.bulk = {parsed.nodes.size() + parsed.signature.inputs.size(),
                  library_.Text(function).size()};
    for (const tf::BodyNode& node : parsed.nodes) {
      const auto called = CalledBy(graph, node.definition);
      const VertexId callee = called ? library_.Find(called->name) : VertexId::kNone;
      if (callee == VertexId::kNone) continue;
      tallies[callee].callers.push_back(function);
      ++tally.calls_left;
    }
    if (tally.calls_left == 0) done.Add(function);
  }
  done.Run([&](VertexId function) {
    const Tally& tally = tallies[function];
    bulks_[function] = tally.bulk;
    for (const VertexId caller : tally.callers) {
      tallies[caller].bulk.Add(tally.bulk);
      if (--tallies[caller].calls_left == 0) done.Add(caller);
    }
  });
}

const Callee* Callees::Of(VertexId node) {
  const tf::Definition definition = draft_.Definition(node);
  const auto function = CalledBy(draft_.graph(), definition);
  if (!function) return nullptr;
  const auto [entry, added] = by_definition_.try_emplace(draft_.DefinitionNumber(node));
  if (added) entry->second = Prepare(definition, *function);
  return &entry->second;
}

Callee Callees::Prepare(tf::Definition call, const tf::FunctionRef& function) {
  const auto blocked = [&](std::string_view why) {
    return Callee{std::format("the function '{}' {}", function.name, why)};
  };
  const VertexId id = library_.Find(function.name);
  if (id == VertexId::kNone) return blocked("is not in the library");
  if (!bulks_.contains(id)) return blocked("is recursive, or calls one that is");
  for (const auto& attrs : {library_.Parsed(id).attrs, function.attrs, call.Attrs()}) {
    const std::string_view marker = FindUnitMarker(attrs);
    if (marker.empty() || !protect_ || (inlines_marked_ && !NeedsXla(library_, call))) continue;
    return blocked(std::format("is marked {}", marker));
  }
  auto body = tf::Instantiate(library_.Text(id), function.attrs,
                              [&](std::string_view op) { return library_.FactsOf(op); });
  if (!body) return blocked("cannot be instantiated: " + body.error().message);

  Callee callee = {.body = std::move(*body), .whole = bulks_[id]};
  callee.own.nodes = callee.body.nodes.size() + callee.body.arguments.size();
  for (const tf::Instance::Node& node : callee.body.nodes) {
    callee.own.bytes += node.name.size() + node.details.size();
    if (protect_ && IsKnownByName(library_.FactsOf(node.op), node.definition())) {
      return blocked(std::format("keeps state under the node name '{}'", node.name));
    }
  }
  FindWhatMustRun(callee);
  return callee.obstacle.empty() ? std::move(callee) : blocked(callee.obstacle);
}

void Callees::FindWhatMustRun(Callee& callee) {
  const tf::Instance& body = callee.body;
  Walk<std::uint32_t> runs(body.nodes.size());
  const auto reach = [&](const std::vector<tf::Instance::Source>& sources) {
    for (const tf::Instance::Source source : sources) {
      if (source.index < body.nodes.size()) runs.AddOnce(source.index);
    }
  };
  reach(body.results);
  reach(body.control_results);
  runs.Run([&](std::uint32_t node) { reach(body.nodes[node].inputs); });

  callee.must_run = body.control_results;
  const bool branches = std::ranges::any_of(body.nodes, [](const tf::Instance::Node& node) {
    return Traits{.op_class = tf::ClassOf(node.op)}.IsControlFlow();
  });
  for (std::uint32_t i = 0; i < body.nodes.size(); ++i) {
    const tf::Instance::Node& node = body.nodes[i];
    if (library_.EffectOf(node.definition(), library_.FactsOf(node.op)) != Effect::kWrites)
      continue;
    callee.writes = true;
    if (runs.Reached(i)) continue;
    // Waiting for a node in a branch or a loop would kill the call's results.
    if (branches) {
      callee.obstacle =
          std::format("has control flow, and nothing waits for its side effect '{}'", node.name);
    }
    callee.must_run.push_back({i, kControlPort});
  }
}

}  // namespace phasor::rewrite
