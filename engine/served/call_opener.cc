#include "engine/served/call_opener.h"

#include <algorithm>
#include <array>
#include <format>

#include "engine/graph/calls.h"
#include "engine/lineage/op_digest.h"
#include "engine/lineage/precise/state_use.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/node_details.h"
#include "engine/tensorflow/wire.h"

namespace phasor::served {
namespace {

/// Attributes that only repeat what a node's inputs and bodies say.
constexpr auto kAttrsOfWiring =
    std::to_array<std::string_view>({"T", "Tin", "Tout", "output_shapes"});

auto FirstControlInput(std::vector<FlatTensor>& inputs) {
  return std::ranges::find(inputs, kControlPort, &FlatTensor::port);
}

std::vector<FlatTensor> DataInputsOf(FlatNode& node) {
  return {node.inputs.begin(), FirstControlInput(node.inputs)};
}

/// An unknown field of a call or its function might affect any node of the body. Returns one field
/// that stands for them all, for each of those nodes to carry.
std::string UnknownFieldsOfCall(tf::Definition call, const Body& body) {
  constexpr std::uint32_t kNumberThatNoNodeHas = 1 << 20;
  const std::string fields =
      UnknownFields(tf::TypeOf(tf::Message::kNodeDef), call.details) + body.unknown_fields;
  std::string field;
  if (!fields.empty()) {
    tf::wire::AppendBytesField(kNumberThatNoNodeHas, Digest::Of(fields).Hex(), field);
  }
  return field;
}

}  // namespace

CallOpener::CallOpener(FlatGraph& flat, Bodies& bodies, AnalysisContext context, bool lower,
                       bool once)
    : flat_(flat), bodies_(bodies), context_(context), lower_(lower), once_(once) {
  surroundings_.push_back({std::ranges::any_of(flat.nodes, [](const FlatNode& node) {
    return tf::ClassOf(node.definition.op) == tf::OpClass::kSwitch;
  })});
}

std::vector<CallOpener::Named> CallOpener::BodiesOf(tf::Definition node) {
  if (const auto called = CalledBy(context_.graph, node)) return {{"", bodies_.Open(*called)}};
  const tf::OpFacts* builtin = tf::FindBuiltinOp(node.op);
  // A gradient does not run the function that it names.
  if (builtin != nullptr && (!TakesFunction(*builtin) || node.op == "SymbolicGradient")) return {};
  std::vector<Named> named;
  for (const auto& [attr, value] : node.Attrs()) {
    if (attr.empty() || attr.starts_with('_')) continue;
    for (int place = 0; const tf::FunctionRef& function : value.Functions()) {
      if (function.name.empty()) continue;
      named.push_back({value.IsList() ? std::format("{}_{}", attr, place++) : std::string(attr),
                       bodies_.Open(function)});
    }
  }
  return named;
}

bool CallOpener::Claim(std::span<const Named> named) {
  for (const auto& [attr, body] : named) {
    const bool only_once = once_ || context_.order.LoopOf(body->function) != VertexId::kNone;
    if (only_once && claimed_.contains(body->function)) return false;
  }
  for (const auto& [attr, body] : named) {
    claimed_.insert(body->function);
    size_ += body->size;
  }
  return true;
}

void CallOpener::Open(std::uint32_t node) {
  FlatNode& caller = flat_.nodes[node];
  if (caller.opened || caller.wiring) return;
  const std::vector<Named> named = BodiesOf(caller.definition);
  if (named.empty() || std::ranges::contains(named, nullptr, &Named::body)) return;
  const std::size_t given = FirstControlInput(caller.inputs) - caller.inputs.begin();
  const tf::Instance& first = named.front().body->instance;
  const auto all_take = [&](std::size_t selectors) {
    return std::ranges::all_of(named, [&](const Named& each) {
      return each.body->instance.arguments.size() + selectors == given;
    });
  };
  const CallForm form =
      named.front().attr.empty() ? CallForm::kPlain : CallFormOf(caller.definition.op);
  switch (form) {
    case CallForm::kPlain:
      if (named.front().attr.empty() && all_take(0) && Claim(named)) OpenCall(node, named.front());
      return;
    case CallForm::kIf:
    case CallForm::kCase: {
      const bool alike = std::ranges::all_of(named, [&](const Named& each) {
        return each.body->instance.results.size() == first.results.size();
      });
      if (alike && all_take(1) && Claim(named)) OpenBranches(node, named);
      return;
    }
    case CallForm::kWhile:
      // Attributes are in name order.
      if (named.size() == 2 && named[0].attr == "body" && named[1].attr == "cond" && all_take(0) &&
          first.results.size() == given && Claim(named)) {
        OpenLoop(node, named[0], named[1]);
      }
      return;
    case CallForm::kOther:
      if (Claim(named)) OpenOther(node, named);
  }
}

std::uint32_t CallOpener::AddWiring(std::uint32_t beside, std::string_view name,
                                    std::string_view op, std::vector<FlatTensor> inputs,
                                    std::uint32_t owner) {
  flat_.nodes.push_back({.own_name = std::format("{}/{}", flat_.nodes[beside].own_name, name),
                         .definition = {op, ""},
                         .inputs = std::move(inputs),
                         .frame = flat_.nodes[beside].frame,
                         .wiring = true,
                         .owner = owner});
  return flat_.nodes.size() - 1;
}

std::optional<FlatTensor> CallOpener::AddStart(std::uint32_t node) {
  FlatNode& caller = flat_.nodes[node];
  // One dead input stops the whole body.
  const auto first = surroundings_[caller.frame].has_switch ? caller.inputs.begin()
                                                            : FirstControlInput(caller.inputs);
  std::vector<FlatTensor> awaited(first, caller.inputs.end());
  if (awaited.empty()) return std::nullopt;
  for (FlatTensor& input : awaited) input.port = kControlPort;
  return FlatTensor{AddWiring(node, "start", "NoOp", std::move(awaited)), kControlPort};
}

std::uint32_t CallOpener::AddChoice(std::uint32_t call, const Digest& alternatives) {
  // An alternative may read any argument, and write any handle among them.
  const std::uint32_t choice = AddWiring(call, "implementation", lower_ ? "StatelessCase" : "NoOp",
                                         flat_.nodes[call].inputs);
  const std::string digest = tf::StringAttr(alternatives.Hex());
  FlatNode& node = flat_.nodes[choice];
  node.definition.details =
      flat_.texts.emplace_back(tf::WithAttr(node.definition, "alternatives", digest));
  node.wiring = !lower_;
  return choice;
}

CallOpener::Placed CallOpener::Place(std::uint32_t caller, const Named& named,
                                     std::span<const FlatTensor> arguments,
                                     std::optional<FlatTensor> start, bool selected) {
  const tf::Instance& body = named.body->instance;
  const auto frame = static_cast<std::uint32_t>(flat_.frames.size());
  flat_.frames.push_back({caller, named.attr});
  Surroundings inherited = surroundings_[flat_.nodes[caller].frame];
  inherited.has_switch |= named.body->has_switch;
  if (selected && lower_) inherited.selector = {caller, 0};
  surroundings_.push_back(inherited);

  const auto base = static_cast<std::uint32_t>(flat_.nodes.size());
  const auto is_node = [&](tf::Instance::Source from) { return from.index < body.nodes.size(); };
  const auto place = [&](const std::vector<tf::Instance::Source>& sources) {
    std::vector<FlatTensor> tensors;
    tensors.reserve(sources.size());
    for (const tf::Instance::Source from : sources) {
      tensors.push_back(is_node(from) ? FlatTensor{base + from.index, from.port}
                                      : arguments[from.index - body.nodes.size()]);
      if (from.port == kControlPort) tensors.back().port = kControlPort;
    }
    return tensors;
  };
  const std::string unknown =
      lower_ ? UnknownFieldsOfCall(flat_.nodes[caller].definition, *named.body) : "";
  for (const tf::Instance::Node& node : body.nodes) {
    FlatNode& added = flat_.nodes.emplace_back(std::string(node.name), node.definition(),
                                               place(node.inputs), frame);
    if (!unknown.empty())
      added.definition.details = flat_.texts.emplace_back(node.details + unknown);
    if (start && std::ranges::none_of(node.inputs, is_node)) added.inputs.push_back(*start);
  }
  Placed placed = {place(body.results), place(named.body->effects), unknown};
  for (FlatTensor& effect : placed.effects) effect.port = kControlPort;
  if (start) placed.effects.push_back(*start);
  return placed;
}

void CallOpener::BecomeNoOp(std::uint32_t node, std::vector<FlatTensor> results,
                            std::vector<FlatTensor> awaited) {
  openings_[node] = {std::move(results), awaited};
  FlatNode& call = flat_.nodes[node];
  call.definition = {"NoOp", ""};
  call.inputs = std::move(awaited);
  call.wiring = true;
}

void CallOpener::OpenCall(std::uint32_t node, const Named& callee) {
  const std::optional<FunctionDigest>& alternatives = callee.body->alternatives;
  const std::uint32_t choice = alternatives ? AddChoice(node, alternatives->digest) : kNoNode;
  const std::optional<FlatTensor> start =
      alternatives ? FlatTensor{choice, kControlPort} : AddStart(node);
  Placed body = Place(node, callee, DataInputsOf(flat_.nodes[node]), start, false);
  for (std::size_t port = 0; alternatives && lower_ && port < body.results.size(); ++port) {
    body.results[port] = {AddWiring(node, std::format("output_{}", port), "Merge",
                                    {{choice, 0}, body.results[port]}, choice),
                          0};
  }
  BecomeNoOp(node, std::move(body.results), std::move(body.effects));
  if (body.unknown_fields.empty()) return;
  flat_.nodes[node].definition.details = flat_.texts.emplace_back(body.unknown_fields);
}

std::uint32_t CallOpener::Keep(std::uint32_t node, std::string_view lowered_op) {
  FlatNode& original = flat_.nodes[node];
  original.opened = true;
  if (!lower_) return node;
  std::vector<tf::Attr> attrs = original.definition.Attrs();
  std::erase_if(attrs, [&](const tf::Attr& attr) {
    return !attr.value.Functions().empty() ||
           (!lowered_op.empty() &&
            (attr.name.starts_with('_') || std::ranges::contains(kAttrsOfWiring, attr.name)));
  });
  original.definition.details =
      flat_.texts.emplace_back(tf::AmendDetails(original.definition, "", attrs));
  if (lowered_op.empty()) return node;
  FlatNode& op = flat_.nodes.emplace_back(original);
  op.definition.op = lowered_op;
  op.inputs.clear();
  return flat_.nodes.size() - 1;
}

void CallOpener::Conclude(std::uint32_t node, std::uint32_t op, std::span<const Placed> bodies,
                          std::vector<FlatTensor> results) {
  std::vector<FlatTensor> runs;
  for (const Placed& body : bodies) {
    runs.append_range(body.effects);
    if (op == node) runs.append_range(body.results);
  }
  if (op == node) {
    openings_[node].runs = std::move(runs);
    return;
  }
  runs.push_back({op, kControlPort});
  BecomeNoOp(node, std::move(results), std::move(runs));
  flat_.nodes[node].own_name += "/done";
  flat_.nodes[node].origin = VertexId::kNone;
}

void CallOpener::OpenBranches(std::uint32_t node, std::span<const Named> branches) {
  const std::vector<FlatTensor> data = DataInputsOf(flat_.nodes[node]);
  const std::optional<FlatTensor> start = AddStart(node);
  const bool is_if = CallFormOf(flat_.nodes[node].definition.op) == CallForm::kIf;
  const std::uint32_t op = Keep(node, is_if ? "StatelessIf" : "StatelessCase");
  std::vector<Placed> bodies;
  for (const Named& branch : branches) {
    bodies.push_back(Place(op, branch, std::span(data).subspan(1), start, true));
  }
  std::vector<FlatTensor> results;
  if (lower_) flat_.nodes[op].inputs = {data.front()};
  for (std::size_t port = 0; lower_ && port < bodies.front().results.size(); ++port) {
    std::vector<FlatTensor> choices = {{op, 0}};
    for (const Placed& body : bodies) choices.push_back(body.results[port]);
    results.push_back({AddWiring(op, std::format("output_{}", port), "Merge", choices, op), 0});
  }
  Conclude(node, op, bodies, std::move(results));
}

void CallOpener::OpenLoop(std::uint32_t node, const Named& body, const Named& condition) {
  const tf::Instance& instance = body.body->instance;
  const std::optional<FlatTensor> start = AddStart(node);
  std::vector<FlatTensor> variables = DataInputsOf(flat_.nodes[node]);
  const std::uint32_t op = Keep(node, "StatelessWhile");
  // A loop variable that the body returns unchanged, such as a captured handle, needs no Merge.
  std::vector<std::size_t> changing;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (instance.results[i].index == instance.nodes.size() + i) continue;
    changing.push_back(i);
    variables[i] = {AddWiring(op, std::format("variable_{}", i), "Merge", {variables[i]}, op), 0};
  }
  // The condition runs whether or not the body does.
  const std::array bodies = {Place(op, body, variables, start, true),
                             Place(op, condition, variables, start, false)};
  if (lower_) flat_.nodes[op].inputs = bodies[1].results;
  for (const std::size_t i : changing) {
    const std::uint32_t next =
        AddWiring(op, std::format("next_{}", i), "NextIteration", {bodies[0].results[i]}, op);
    flat_.nodes[variables[i].node].inputs.push_back({next, 0});
    if (!lower_) continue;
    variables[i] = {AddWiring(op, std::format("output_{}", i), "Exit", {variables[i], {op, 0}}, op),
                    0};
  }
  Conclude(node, op, bodies, std::move(variables));
}

// Nothing says how such an op calls its functions, so any input may reach any argument.
void CallOpener::OpenOther(std::uint32_t node, std::span<const Named> named) {
  const std::optional<FlatTensor> start = AddStart(node);
  const std::uint32_t source =
      AddWiring(node, "arguments", "_Arg", DataInputsOf(flat_.nodes[node]), node);
  Keep(node, "");
  std::vector<Placed> bodies;
  for (const Named& each : named) {
    std::vector<FlatTensor> arguments(each.body->instance.arguments.size());
    for (std::int32_t port = 0; FlatTensor& argument : arguments) argument = {source, port++};
    const Placed& body = bodies.emplace_back(Place(node, each, arguments, start, false));
    if (!lower_) continue;
    std::vector<FlatTensor>& inputs = flat_.nodes[node].inputs;
    inputs.insert_range(FirstControlInput(inputs), body.results);
    inputs.append_range(body.effects);
  }
  Conclude(node, node, bodies, {});
}

Openings CallOpener::Finish() && {
  // What decides whether a write happens can affect what is read later.
  for (FlatNode& node : flat_.nodes) {
    const std::optional<FlatTensor> selector = surroundings_[node.frame].selector;
    if (!selector || node.wiring) continue;
    if (node.opened || UseOfState(node.definition, context_.graph.catalog()).writes()) {
      node.inputs.insert(FirstControlInput(node.inputs), *selector);
    }
  }
  return std::move(openings_);
}

}  // namespace phasor::served
