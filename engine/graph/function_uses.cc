#include "engine/graph/function_uses.h"

#include <algorithm>
#include <map>

namespace phasor {
namespace {

// Nesting is bounded by kMaxMessageNesting.
void Collect(const std::vector<tf::FunctionRef>& functions, bool entered,
             std::vector<FunctionUse>& uses) {
  for (const tf::FunctionRef& function : functions) {
    if (!function.name.empty()) uses.push_back({function.name, entered});
    for (const tf::Attr& attr : function.attrs) Collect(attr.value.Functions(), false, uses);
  }
}

}  // namespace

std::vector<FunctionUse> FunctionsNamed(tf::Definition node) {
  std::vector<FunctionUse> uses;
  const tf::OpFacts* facts = tf::FindBuiltinOp(node.op);
  if (facts == nullptr) uses.push_back({node.op, false});
  for (const tf::Attr& attr : node.Attrs()) {
    const std::vector<tf::FunctionRef> functions = attr.value.Functions();
    if (functions.empty()) continue;
    const bool declared =
        facts != nullptr ? facts->FindAttr(attr.name) != nullptr : !attr.name.starts_with('_');
    Collect(functions, declared, uses);
  }
  return uses;
}

std::vector<FunctionUse> FunctionsNamed(const tf::Function& function) {
  std::map<std::string_view, bool> entered;
  for (const tf::BodyNode& node : function.nodes) {
    for (const FunctionUse& use : FunctionsNamed(node.definition)) entered[use.name] = false;
  }
  if (entered.empty()) return {};
  for (const tf::BodyNode* node : WalkedNodes(function)) {
    for (const FunctionUse& use : FunctionsNamed(node->definition)) {
      entered[use.name] |= use.entered;
    }
  }
  std::vector<FunctionUse> uses;
  uses.reserve(entered.size());
  for (const auto& [name, is_entered] : entered) uses.push_back({name, is_entered});
  return uses;
}

std::vector<const tf::BodyNode*> WalkedNodes(const tf::Function& function) {
  std::vector<const tf::BodyNode*> walked;
  std::vector<bool> seen(function.nodes.size());
  const auto visit = [&](const std::vector<tf::BodyRef>& refs) {
    for (const tf::BodyRef& ref : refs) {
      if (ref.kind != tf::BodyRef::Kind::kNode || seen[ref.index]) continue;
      seen[ref.index] = true;
      walked.push_back(&function.nodes[ref.index]);
    }
  };
  visit(function.returns);
  for (std::size_t next = 0; next != walked.size();) visit(walked[next++]->inputs);
  return walked;
}

}  // namespace phasor
