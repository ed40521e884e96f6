#include "engine/rewrite/resources.h"

#include <format>
#include <ranges>

#include "engine/rewrite/flow.h"

namespace phasor::rewrite {
namespace {

std::string_view TextAttr(tf::Definition node, std::string_view attr) {
  return node.Find(attr).value_or(tf::AttrValue()).String().value_or("");
}

std::map<std::string, std::string> ResourcesInFunctions(Draft& draft,
                                                        std::span<const tf::Definition> callers) {
  std::map<std::string, std::string> resources;
  for (const tf::Function* function : draft.library().CalledBy(callers)) {
    for (const tf::BodyNode& node : function->nodes) {
      if (!node.definition.Find("shared_name")) continue;
      resources.emplace(ResourceKey(node.definition, node.name), node.name);
    }
  }
  return resources;
}

}  // namespace

VertexId OriginOf(Draft& draft, VertexId handle) {
  using enum tf::OpClass;
  while (true) {
    const tf::OpClass op_class = draft.TraitsOf(handle).op_class;
    const bool passes = op_class == kIdentity || op_class == kSwitch || op_class == kEnter;
    if (!passes || draft.DataInputs(handle).empty()) return handle;
    handle = draft.DataInputs(handle).front().source;
  }
}

bool IsVariable(std::string_view op) {
  return op == "VarHandleOp" || op == "VariableV2" || op == "Variable";
}

bool OverwritesVariable(std::string_view op) { return op == "Assign" || op == "AssignVariableOp"; }

bool MakesHandle(Draft& draft, VertexId node) {
  const Traits traits = draft.TraitsOf(node);
  if (traits.effect == Effect::kNone) return false;
  if (traits.facts == nullptr) return draft.Definition(node).Find("shared_name").has_value();
  return traits.facts->FindAttr("shared_name") != nullptr ||
         draft.TypeOf({node, 0}) == tf::DataType::kResource;
}

std::string ResourceKey(tf::Definition handle, std::string_view node_name) {
  const std::string_view shared = TextAttr(handle, "shared_name");
  return std::format("{}\n{}", TextAttr(handle, "container"), shared.empty() ? node_name : shared);
}

std::vector<std::string> ResourcesNamedBy(Draft& draft, VertexId node) {
  if (draft.TraitsOf(node).effect == Effect::kNone) return {};
  const tf::Definition definition = draft.Definition(node);
  std::vector<std::string> keys;
  keys.append_range(ResourcesInFunctions(draft, {&definition, 1}) | std::views::keys);
  if (MakesHandle(draft, node)) keys.push_back(ResourceKey(definition, draft.Name(node)));
  return keys;
}

std::map<std::string, std::string> ResourcesUsedBy(Draft& draft, std::span<const VertexId> nodes) {
  std::map<std::string, std::string> resources;
  std::vector<tf::Definition> callers;
  Walk<VertexId> walk(draft.capacity());
  for (const VertexId node : nodes) walk.AddOnce(node);
  WalkUpstream(draft, walk, [&](VertexId node) {
    if (draft.TraitsOf(node).effect != Effect::kNone) callers.push_back(draft.Definition(node));
    if (!MakesHandle(draft, node)) return;
    resources.emplace(ResourceKey(draft.Definition(node), draft.Name(node)), draft.Name(node));
  });
  resources.merge(ResourcesInFunctions(draft, callers));
  return resources;
}

}  // namespace phasor::rewrite
