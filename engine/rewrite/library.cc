#include "engine/rewrite/library.h"

#include <algorithm>
#include <array>

#include "engine/base/walk.h"
#include "engine/graph/function_uses.h"
#include "engine/lineage/op_digest.h"

namespace phasor::rewrite {
namespace {

constexpr auto kUnobservableOps = std::to_array<std::string_view>(
    {"Multinomial", "ParameterizedTruncatedNormal", "RandomGamma", "RandomPoisson",
     "RandomPoissonV2", "RandomShuffle", "RandomStandardNormal", "RandomUniform",
     "RandomUniformInt", "RestoreV2", "TruncatedNormal"});

/// These are stateful only on behalf of their functions.
bool OnlyCalls(std::string_view op) {
  return op == "StatefulPartitionedCall" || op == "If" || op == "Case" || op == "While";
}

/// Leaves out what the functions that it names do.
Effect OwnEffect(const tf::OpFacts* op) {
  if (op == nullptr) return Effect::kWrites;
  if (!op->stateful && std::ranges::none_of(op->inputs, &tf::ArgFacts::is_ref)) {
    return Effect::kNone;
  }
  // A dense table's inputs are only its two reserved keys.
  const bool takes_no_state = op->inputs.empty() || op->name.starts_with("MutableDenseHashTable");
  const bool makes_handle = takes_no_state && op->FindAttr("shared_name") != nullptr;
  const bool passes_ref_on = !op->stateful && op->name.starts_with("Ref");
  const bool reads = makes_handle || passes_ref_on || OnlyCalls(op->name) ||
                     OnlyReadsHandle(op->name) || op->name == "_Arg";
  return reads ? Effect::kReads : Effect::kWrites;
}

}  // namespace

bool IsIf(std::string_view op) { return op == "If" || op == "StatelessIf"; }
bool IsCase(std::string_view op) { return op == "Case" || op == "StatelessCase"; }

bool LeavesStateAlone(std::string_view op) {
  return IsCheck(op) || std::ranges::contains(kUnobservableOps, op);
}

std::string_view Library::Text(VertexId function) const {
  const auto edited = edited_.find(function);
  return edited != edited_.end() ? edited->second : graph_.Text(function);
}

void Library::Edit(VertexId function, std::string text) {
  edited_[function] = texts_.emplace_back(std::move(text));
  parsed_.erase(function);
  effects_.clear();
}

VertexId Library::Find(std::string_view name) const {
  const VertexId id = graph_.Find(VertexKind::kFunction, name);
  return graph_[id].defined() ? id : VertexId::kNone;
}

const tf::Function& Library::Parsed(VertexId function) {
  const auto [entry, added] = parsed_.try_emplace(function);
  if (added) entry->second = tf::ParseFunction(Text(function));
  return entry->second;
}

const tf::OpFacts* Library::FactsOf(std::string_view op) {
  if (const tf::OpFacts* builtin = tf::FindBuiltinOp(op)) return builtin;
  const VertexId function = Find(op);
  return function != VertexId::kNone ? &Parsed(function).signature : graph_.catalog().Find(op);
}

Effect Library::EffectOf(tf::Definition node, const tf::OpFacts* facts) {
  const bool is_function = graph_.Count(VertexKind::kFunction) != 0 &&
                           tf::FindBuiltinOp(node.op) == nullptr &&
                           Find(node.op) != VertexId::kNone;
  Effect effect = is_function ? Effect::kNone : OwnEffect(facts);
  if (effect == Effect::kWrites || (!is_function && !TakesFunction(*facts))) return effect;
  if (effects_.empty()) FindEffects();
  for (const FunctionUse& use : FunctionsNamed(node)) {
    const auto found = effects_.find(Find(use.name));
    if (found != effects_.end()) {
      effect = std::max(effect, found->second);
    } else if (use.name != node.op && tf::FindBuiltinOp(use.name) == nullptr) {
      return Effect::kWrites;
    }
  }
  return effect;
}

bool Library::WritesOnlyWith(tf::Definition node, bool (*test)(std::string_view op)) {
  const auto passes = [&](tf::Definition each) {
    const auto is_known = [&](const FunctionUse& use) { return FactsOf(use.name) != nullptr; };
    return std::ranges::all_of(FunctionsNamed(each), is_known) &&
           (Find(each.op) != VertexId::kNone || OwnEffect(FactsOf(each.op)) != Effect::kWrites ||
            test(each.op));
  };
  return passes(node) &&
         std::ranges::all_of(CalledBy({&node, 1}), [&](const tf::Function* function) {
           return std::ranges::all_of(function->nodes, passes, &tf::BodyNode::definition);
         });
}

std::vector<const tf::Function*> Library::CalledBy(std::span<const tf::Definition> nodes) {
  std::vector<const tf::Function*> called;
  SparseWalk<VertexId> walk;
  const auto reach = [&](const std::vector<FunctionUse>& uses) {
    for (const FunctionUse& use : uses) {
      const VertexId id = Find(use.name);
      if (id != VertexId::kNone) walk.AddOnce(id);
    }
  };
  for (const tf::Definition node : nodes) reach(FunctionsNamed(node));
  walk.Run([&](VertexId id) { reach(FunctionsNamed(*called.emplace_back(&Parsed(id)))); });
  return called;
}

void Library::FindEffects() {
  Walk<VertexId> risen;
  for (const VertexId function : graph_.All(VertexKind::kFunction)) {
    const tf::Function& parsed = Parsed(function);
    Effect effect = parsed.signature.stateful ? Effect::kReads : Effect::kNone;
    for (const tf::BodyNode& node : parsed.nodes) {
      if (Find(node.definition.op) != VertexId::kNone) continue;
      effect = std::max(effect, OwnEffect(FactsOf(node.definition.op)));
    }
    for (const Edge& callee : graph_.Edges(function)) {
      const bool known = graph_[callee.source].defined() || FactsOf(graph_.Name(callee.source));
      if (!known) effect = Effect::kWrites;
    }
    effects_[function] = effect;
    risen.Add(function);
  }
  risen.Run([&](VertexId callee) {
    graph_.ForEachChild(callee, [&](const Edge& edge) {
      const auto caller = effects_.find(edge.reader);
      if (caller == effects_.end() || caller->second >= effects_[callee]) return;
      caller->second = effects_[callee];
      risen.Add(edge.reader);
    });
  });
}

}  // namespace phasor::rewrite
