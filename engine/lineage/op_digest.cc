#include "engine/lineage/op_digest.h"

#include <algorithm>
#include <array>
#include "engine/lineage/format_rules.h"

namespace phasor {
namespace {

/// Stateful, yet decided by their inputs. A TensorArray's contents come with its `flow` input.
constexpr auto kRepeatableOps = std::to_array<std::string_view>(
    {"CheckNumerics", "Print", "Debug", "Dataset", "Restore", "LoadAndRemap", "GuaranteeConst",
     "Empty", "DeepCopy", "ParallelConcat", "TensorArray", "FromStringHandle", "GetSessionTensor",
     "Dummy", "DeviceIndex", "Stateless", "XlaDequantize", "_Arg", "_DeviceArg"});

/// Each run gives another result, though they take a handle or are not marked stateful.
constexpr auto kDrawingOps = std::to_array<std::string_view>(
    {"RandomDataset", "StatefulRandom", "StatefulUniform", "StatefulStandard", "StatefulTruncated",
     "RngRead", "QueueDequeue", "GetNext", "ReaderRead", "StackPop", "CountUpTo", "TakeMany",
     "TakeGradient", "FractionalMaxPool", "FractionalAvgPool"});

// Nesting is bounded by kMaxMessageNesting.
void AddAttrs(std::span<const tf::Attr> attrs, const tf::OpFacts* facts, Hasher& hasher) {
  for (const tf::Attr& attr : attrs) {
    const tf::AttrFacts* known = facts != nullptr ? facts->FindAttr(attr.name) : nullptr;
    const bool is_default = known != nullptr && known->default_value &&
                            known->default_value->bytes() == attr.value.bytes();
    if (is_default || IsIgnoredAttr(attr, facts)) continue;
    const std::vector<tf::FunctionRef> functions = attr.value.Functions();
    hasher.Text(attr.name).Number(static_cast<std::int64_t>(functions.size()));
    if (functions.empty()) hasher.Text(attr.value.bytes());
    for (const tf::FunctionRef& function : functions) {
      hasher.Number(function.name.empty() ? 0 : 1).Add(DigestAttrs(function.attrs));
    }
  }
}

bool HasIdentity(const tf::OpFacts& facts) {
  if (Mentions(facts.name, kDrawingOps)) return !facts.name.ends_with("Grad");
  if (!facts.stateful) return false;
  if (facts.FindAttr("shared_name") != nullptr) return true;
  // If the op is handed its state, or its functions hold it, the identity lies with that state.
  const bool borrows_state = TakesHandle(facts) || TakesFunction(facts);
  return !facts.outputs.empty() && !borrows_state && !Mentions(facts.name, kRepeatableOps);
}

}  // namespace

OpDigest DigestOp(tf::Definition node, const tf::OpCatalog& catalog) {
  const tf::OpFacts* facts = catalog.Find(node.op);
  Hasher hasher("op");
  // Any other op is named by a function vertex, which is one of the node's parents.
  hasher.Text(tf::FindBuiltinOp(node.op) != nullptr ? node.op : "");
  AddAttrs(node.Attrs(), facts, hasher);
  const std::string unknown = UnknownFields(tf::TypeOf(tf::Message::kNodeDef), node.details);
  if (!unknown.empty()) hasher.Text(unknown);
  return {.digest = hasher.Finish(),
          .has_identity = !SharedName(node).empty() || (facts != nullptr && HasIdentity(*facts)),
          .stateful = facts != nullptr && facts->stateful};
}

std::string_view SharedName(tf::Definition node) {
  return node.Find("shared_name").value_or(tf::AttrValue()).String().value_or("");
}

Digest DigestAttrs(std::span<const tf::Attr> attrs) {
  Hasher hasher("attrs");
  AddAttrs(attrs, nullptr, hasher);
  return hasher.Finish();
}

std::string UnknownFields(const tf::MessageType& type, std::string_view message) {
  std::string unknown;
  for (const tf::wire::Field& field : tf::wire::Fields(message)) {
    if (type.Find(field) == nullptr) unknown += field.raw;
  }
  return unknown;
}

bool Mentions(std::string_view op, std::span<const std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return op.find(word) != std::string_view::npos; });
}

bool TakesHandle(const tf::OpFacts& facts) {
  return std::ranges::any_of(facts.inputs, [](const tf::ArgFacts& input) {
    return input.is_ref || input.type == tf::DataType::kResource;
  });
}

bool TakesFunction(const tf::OpFacts& facts) {
  return std::ranges::any_of(facts.attrs, [](const tf::AttrFacts& attr) {
    return attr.type == "func" || attr.type == "list(func)";
  });
}

}  // namespace phasor
