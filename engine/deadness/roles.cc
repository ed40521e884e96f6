#include "engine/deadness/roles.h"

#include <algorithm>

#include "engine/base/digest.h"
#include "engine/base/limits.h"
#include "engine/tensorflow/constant.h"

namespace phasor::deadness {
namespace {

using enum Role::Kind;

tf::AttrValue AttrOf(tf::Definition node, std::string_view name) {
  return node.Find(name).value_or(tf::AttrValue());
}

/// Numbers that no port can have all select the same branch.
std::int32_t Clamp(std::int64_t number) {
  return std::clamp<std::int64_t>(number, -1, std::int64_t{kMaxPort} + 1);
}

Role ReadRole(tf::Definition node, tf::OpClass op_class) {
  switch (op_class) {
    case tf::OpClass::kIdentity:
      return {.kind = kIdentity};
    case tf::OpClass::kMerge:
      return {.kind = kMerge};
    case tf::OpClass::kExit:
      return {.kind = kExit};
    case tf::OpClass::kNextIteration:
      return {.kind = kNextIteration};
    case tf::OpClass::kRecv:
      return {.kind = kRecv};
    case tf::OpClass::kSwitch:
      if (node.op != "_SwitchN") return {.number = 2, .kind = kSwitch};
      return {.number = Clamp(AttrOf(node, "num_outs").Int().value_or(0)), .kind = kSwitchN};
    case tf::OpClass::kEnter: {
      const std::string_view name = FrameNameOf(node);
      return {.frame_name = name.empty() ? 0 : Hash64(name),
              .kind = AttrOf(node, "is_constant").Bool().value_or(false) ? kConstantEnter : kEnter};
    }
    default:
      break;
  }
  if (node.op == "LoopCond") return {.kind = kLoopCond};
  if (node.op == "ControlTrigger") return {.kind = kControlTrigger};
  if (const auto truth = tf::ConstantBool(node)) return {.number = *truth ? 1 : 0, .kind = kNumber};
  if (const auto number = tf::ConstantInt(node)) return {.number = Clamp(*number), .kind = kNumber};
  return {};
}

}  // namespace

Role Roles::Of(VertexId node) {
  const DefinitionId id = graph_[node].definition;
  const std::uint64_t stamp = graph_.definitions().Stamp(id);
  entries_.GrowTo(graph_.definitions().capacity());
  if (entries_[id].stamp != stamp) {
    entries_.Edit(id) = {stamp, ReadRole(graph_.Definition(node), graph_[node].op_class)};
  }
  return entries_[id].role;
}

std::string_view FrameNameOf(tf::Definition enter) {
  return AttrOf(enter, "frame_name").String().value_or("");
}

}  // namespace phasor::deadness
