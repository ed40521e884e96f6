// `devices`: leaves the placement of every node to TensorFlow, in functions too.
#include "engine/rewrite/passes.h"
#include "engine/tensorflow/function_edits.h"
#include "engine/tensorflow/node_details.h"

namespace phasor::rewrite {
namespace {

/// The node's details without its device and colocation. Nothing if it has neither.
std::optional<std::string> Unplaced(tf::Definition node) {
  if (node.Device().empty() && !node.Find("_class")) return std::nullopt;
  std::vector<tf::Attr> attrs = node.Attrs();
  std::erase_if(attrs, [](const tf::Attr& attr) { return attr.name == "_class"; });
  return tf::AmendDetails(node, "", attrs);
}

}  // namespace

void ClearDevices(Job& job) {
  Draft& draft = job.draft;
  draft.ForEachNode([&](VertexId node) {
    const tf::Definition definition = draft.Definition(node);
    if (const auto details = Unplaced(definition)) draft.Redefine(node, {definition.op, *details});
  });
  FunctionTexts edited;
  for (const VertexId id : draft.graph().All(VertexKind::kFunction)) {
    tf::EditableBody body(draft.library().Parsed(id));
    bool changed = false;
    for (tf::EditableBody::Node& node : body.nodes) {
      std::optional<std::string> details = Unplaced({node.op, node.details});
      if (!details) continue;
      node.details = std::move(*details);
      changed = true;
    }
    if (changed) edited[id] = tf::WithBody(draft.library().Text(id), body);
  }
  draft.EditFunctions(edited);
}

}  // namespace phasor::rewrite
