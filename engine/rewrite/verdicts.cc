#include "engine/rewrite/verdicts.h"

#include <algorithm>

#include "engine/tensorflow/constant.h"

namespace phasor::rewrite {

using tf::OpClass;

Verdicts::Verdicts(Draft& draft, const Claims& claims, const Readers& readers)
    : draft_(draft),
      claims_(claims),
      readers_(readers),
      facts_(draft.capacity()),
      awake_(draft.capacity()) {
  draft.ForEachNode([&](VertexId node) {
    if (draft.Definition(node).op == "Const") Wake(node);
  });
  // First in, first out, so that a node with many inputs is not evaluated once for each.
  to_evaluate_.Run([&](VertexId node) {
    awake_[Index(node)] = false;
    if (!IsDead(node)) Evaluate(node);
    killed_.Run([&](VertexId dead) {
      const std::optional<std::int32_t> taken = TakenBy(dead);
      for (const Readers::Use use : readers_.Of(dead)) {
        // The readers of a decided Switch's other outputs have been told already.
        if (!taken || use.port == *taken || use.port == kControlPort) KillReader(dead, use);
      }
    });
  });
}

bool Verdicts::IsDead(Endpoint tensor) const {
  const Facts& facts = facts_[Index(tensor.vertex)];
  return facts.dead ||
         (facts.taken >= 0 && tensor.port != kControlPort && tensor.port != facts.taken);
}

std::optional<std::int32_t> Verdicts::TakenBy(VertexId node) const {
  const std::int32_t taken = facts_[Index(node)].taken;
  return taken >= 0 ? std::optional(taken) : std::nullopt;
}

std::optional<std::int64_t> Verdicts::ValueOf(Endpoint tensor) const {
  const bool is_index =
      tensor.port != 0 && draft_.TraitsOf(tensor.vertex).op_class != OpClass::kSwitch;
  return is_index ? std::nullopt : facts_[Index(tensor.vertex)].value;
}

void Verdicts::Wake(VertexId node) {
  if (awake_[Index(node)]) return;
  awake_[Index(node)] = true;
  to_evaluate_.Add(node);
}

std::optional<std::int64_t> Verdicts::Compute(VertexId node) {
  const tf::Definition definition = draft_.Definition(node);
  const std::string_view op = definition.op;
  if (op == "Const") {
    const std::optional<bool> flag = tf::ConstantBool(definition);
    return flag ? std::optional<std::int64_t>(*flag) : tf::ConstantInt(definition);
  }
  const std::span<const Edge> inputs = draft_.DataInputs(node);
  if (inputs.empty()) return std::nullopt;
  const OpClass op_class = draft_.TraitsOf(node).op_class;
  if (op_class == OpClass::kMerge) {
    if (facts_[Index(node)].dead_inputs + 1 != inputs.size()) return std::nullopt;
    const auto live =
        std::ranges::find_if(inputs, [&](const Edge& input) { return !IsDead(input.endpoint()); });
    return live == inputs.end() ? std::nullopt : ValueOf(live->endpoint());
  }
  const std::optional<std::int64_t> first = ValueOf(inputs.front().endpoint());
  if (!first) return std::nullopt;
  if (op == "LogicalNot") return *first == 0;
  if (op == "LogicalAnd" || op == "LogicalOr") {
    // Both sides must be known, since the result takes the shape of an unknown side.
    const std::optional<std::int64_t> second = ValueOf(inputs.back().endpoint());
    if (!second) return std::nullopt;
    return op == "LogicalAnd" ? *first & *second : *first | *second;
  }
  if (op == "Cast" && draft_.TypeOf({node, 0}) == tf::DataType::kBool) return *first != 0;
  const bool passes = op_class == OpClass::kIdentity || op_class == OpClass::kSwitch ||
                      op_class == OpClass::kEnter || op == "Squeeze" || op == "StopGradient";
  return passes ? first : std::nullopt;
}

void Verdicts::Evaluate(VertexId node) {
  Facts& facts = facts_[Index(node)];
  const Traits traits = draft_.TraitsOf(node);
  if (traits.op_class == OpClass::kSwitch && facts.taken < 0) Decide(node);
  // An assumption is a Const that has taken the place of what was fed.
  const bool is_assumed = draft_.HasNewDefinition(node) && draft_.Definition(node).op == "Const";
  if (facts.free || (claims_.IsFed(node) && !is_assumed)) return;
  facts.assumed =
      is_assumed || std::ranges::any_of(draft_.DataInputs(node), [&](const Edge& input) {
        return facts_[Index(input.source)].assumed;
      });
  // Someone may feed it another value, unless the user has ruled that out.
  if (claims_.IsNamedByAuthor(node) && !facts.assumed) return;
  const bool had_value = facts.value.has_value();
  if (!had_value) facts.value = Compute(node);
  if (!facts.value) return;
  facts.free = (!traits.IsControlFlow() || facts.taken >= 0) &&
               std::ranges::all_of(draft_.Inputs(node),
                                   [&](const Edge& input) { return IsFree(input.source); });
  if (had_value && !facts.free) return;
  for (const Readers::Use use : readers_.Of(node)) Wake(use.reader);
}

void Verdicts::Decide(VertexId node) {
  const std::span<const Edge> inputs = draft_.DataInputs(node);
  const auto selector = inputs.size() == 2 ? ValueOf(inputs[1].endpoint()) : std::nullopt;
  const std::int32_t outputs = draft_.OutputCount(node).value_or(0);
  if (!selector || outputs == 0) return;
  const std::int32_t taken =
      *selector >= 0 && *selector < outputs ? static_cast<std::int32_t>(*selector) : outputs - 1;
  facts_[Index(node)].taken = taken;
  for (const Readers::Use use : readers_.Of(node)) {
    if (use.port != taken && use.port != kControlPort) KillReader(node, use);
  }
}

void Verdicts::Kill(VertexId node) {
  if (!std::exchange(facts_[Index(node)].dead, true)) killed_.Add(node);
}

void Verdicts::KillReader(VertexId source, Readers::Use use) {
  if (draft_.TraitsOf(use.reader).op_class != OpClass::kMerge) {
    if (draft_.Definition(use.reader).op != "ControlTrigger") Kill(use.reader);
    return;
  }
  if (use.port == kControlPort) return;
  const std::span<const Edge> inputs = draft_.DataInputs(use.reader);
  const std::uint32_t dead = ++facts_[Index(use.reader)].dead_inputs;
  // A loop's variable that never enters is dead, whatever would come round.
  const bool never_enters =
      dead + 1 == inputs.size() && draft_.TraitsOf(source).op_class != OpClass::kNextIteration &&
      std::ranges::any_of(inputs, [&](const Edge& input) {
        return draft_.TraitsOf(input.source).op_class == OpClass::kNextIteration;
      });
  dead == inputs.size() || never_enters ? Kill(use.reader) : Wake(use.reader);
}

}  // namespace phasor::rewrite
