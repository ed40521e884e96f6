#include "engine/lineage/precise/state_use.h"

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>

#include "engine/graph/state_writes.h"
#include "engine/lineage/op_digest.h"

namespace phasor {
namespace {

// Each list holds parts of names.

constexpr auto kOpsThatReadOutside =
    std::to_array<std::string_view>({"File", "Restore", "Session", "Recv", "Dataset"});
constexpr auto kOpsThatWriteOutside = std::to_array<std::string_view>(
    {"WriteFile", "Save", "MergeV2Checkpoints", "Session", "Send", "DatasetTo"});
/// These run Python, or pass a handle round as text.
constexpr auto kOpsThatWriteAnything = std::to_array<std::string_view>({"PyFunc", "StringHandle"});

constexpr StateUse kAnything = {
    .writes_handles = true, .reads_outside = true, .writes_outside = true, .writes_anything = true};

bool IsHandle(const tf::ArgFacts& arg) { return arg.is_ref || arg.type == tf::DataType::kResource; }

StateUse UseOfHandles(const tf::OpFacts& op) {
  return {.makes_handle = !TakesHandle(op) && std::ranges::any_of(op.outputs, IsHandle),
          .writes_handles = TakesFunction(op) || TakesHandle(op),
          .reads_outside = TakesFunction(op) && op.stateful};
}

StateUse UseOfBuiltin(const tf::OpFacts& op) {
  if (Mentions(op.name, kOpsThatWriteAnything)) return kAnything;
  StateUse use = UseOfHandles(op);
  // RefSwitch and the like only pass a ref on.
  if (OnlyReadsHandle(op.name) || op.name.starts_with("Ref")) {
    use.writes_handles = false;
  }
  // A staging area is found by its shared name.
  const bool shares = op.FindAttr("shared_name") != nullptr && !use.makes_handle;
  use.writes_outside = shares || Mentions(op.name, kOpsThatWriteOutside);
  use.reads_outside |= shares || Mentions(op.name, kOpsThatReadOutside);
  return use;
}

}  // namespace

StateUse UseOfState(tf::Definition node, const tf::OpCatalog& catalog) {
  if (node.op == "Placeholder") {
    const auto type = node.Find("dtype").value_or(tf::AttrValue()).Type();
    return {.makes_handle = type == tf::DataType::kResource};
  }
  if (const tf::OpFacts* builtin = tf::FindBuiltinOp(node.op)) {
    thread_local boost::unordered_flat_map<const tf::OpFacts*, StateUse> known;
    const auto [entry, added] = known.try_emplace(builtin);
    if (added) entry->second = UseOfBuiltin(*builtin);
    return entry->second;
  }
  const tf::OpFacts* described = catalog.Find(node.op);
  if (described == nullptr) return kAnything;
  const StateUse use = UseOfHandles(*described);
  return described->stateful && !use.makes_handle && !use.writes_handles ? kAnything : use;
}

bool MayTakeHandleAt(const tf::OpFacts* op, std::size_t slot) {
  if (op == nullptr) return true;
  for (const tf::ArgFacts& input : op->inputs) {
    if (!input.number_attr.empty() || !input.type_list_attr.empty()) break;
    if (slot-- == 0) return IsHandle(input);
  }
  return true;
}

}  // namespace phasor
