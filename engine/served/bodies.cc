#include "engine/served/bodies.h"

#include "engine/graph/calls.h"
#include "engine/lineage/precise/state_use.h"

namespace phasor::served {

const Body* Bodies::Open(const tf::FunctionRef& function) {
  const VertexId id = FindFunction(graph_, function.name);
  if (id == VertexId::kNone) return nullptr;
  std::vector<tf::Attr> attrs = function.attrs;
  std::erase_if(attrs, [](const tf::Attr& attr) { return attr.name.starts_with('_'); });
  const auto [entry, added] = opened_.try_emplace({id, tf::MakeDetails("", attrs)});
  std::optional<Body>& body = entry->second;
  if (added) body = Make(id, attrs);
  return body ? &*body : nullptr;
}

std::optional<Body> Bodies::Make(VertexId function, std::span<const tf::Attr> attrs) {
  constexpr std::size_t kBytesOfANode = 512;
  constexpr std::size_t kInputsOfANode = 8;
  auto instance = tf::Instantiate(graph_.Text(function), attrs,
                                  [&](std::string_view op) { return ports_.FactsOf(op); });
  if (!instance) return std::nullopt;
  Body body = {.function = function, .instance = std::move(*instance)};
  body.unknown_fields = UnknownFunctionFields(graph_.Text(function));
  body.alternatives = alternatives_.Of(function);
  body.effects = body.instance.control_results;
  body.size = 1 + body.instance.arguments.size() + body.instance.results.size();
  for (std::uint32_t i = 0; i < body.instance.nodes.size(); ++i) {
    const tf::Instance::Node& node = body.instance.nodes[i];
    body.size += 1 + (node.name.size() + node.details.size()) / kBytesOfANode +
                 node.inputs.size() / kInputsOfANode;
    body.has_switch |= tf::ClassOf(node.op) == tf::OpClass::kSwitch;
    const tf::OpFacts* op = ports_.FactsOf(node.op);
    if (op != nullptr && !op->stateful) continue;
    if ((op != nullptr && op->outputs.empty()) ||
        UseOfState(node.definition(), graph_.catalog()).writes()) {
      body.effects.push_back({i, kControlPort});
    }
  }
  return body;
}

}  // namespace phasor::served
