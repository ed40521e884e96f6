#include "engine/lineage/format_rules.h"

#include <algorithm>
#include <array>

#include "engine/lineage/op_digest.h"

namespace phasor {
namespace {

// Nodes and functions. Besides the attributes below, their digests leave out:
//   NodeDef.name, and the names of functions, arguments and results
//       Only the wiring that they spell counts, unless a name is a resource's identity.
//   NodeDef.device                        Where an op runs, not what it computes.
//   NodeDef.experimental_debug_info       For error messages.
//   NodeDef.experimental_type, ArgDef.experimental_full_type, ArgDef.handle_data
//       Types that were inferred from the ops.
//   OpDef.is_stateful, OpDef.control_output, OpDef.is_distributed_communication
//       Summaries of the body, whose stateful nodes and `control_ret` count themselves.
//   OpDef's descriptions, deprecation, algebraic hints and limits on attributes
//       They can refuse a call, but not change its result.
//   FunctionDef.resource_arg_unique_id
//       It says which arguments are one resource, which the caller's wiring says too.
//   An attribute that has its default     Loaders fill it in.

constexpr auto kIgnoredAttrs = std::to_array<std::string_view>({
    // It counts as the node's identity instead.
    "shared_name",
    // They pair up the two halves of a gradient, which count where they are called.
    "forward_function_name",
    "backward_function_name",
    // A random label. The functions that share it count in its place; see alternatives.h.
    "api_implements",
    // Inferred from the ops.
    "_output_shapes",
    "_input_shapes",
    "_handle_shapes",
    "_handle_dtypes",
});

/// Only on TensorFlow's own ops.
constexpr auto kIgnoredBuiltinAttrs = std::to_array<std::string_view>({
    // For error messages.
    "debug_name",
    // A loop is known by its wiring.
    "frame_name",
    // Placement.
    "allowed_devices",
    "send_device",
    "send_device_incarnation",
    "recv_device",
    // The devices and optimizer settings of the process that traced the call.
    "config_proto",
});

/// Text in a private attribute is a name or a place, if the attribute's own name has one of these.
/// No kernel reads such text. A diff does compare the gradient that `_gradient_op_type` selects.
constexpr auto kNamingWords = std::to_array<std::string_view>(
    {"class", "name", "node", "func", "gradient", "scope", "Scope", "Cluster", "cluster", "device",
     "frame", "replicate", "replication", "compilation", "context", "original"});

struct FieldRule {
  std::string_view message;
  std::string_view field;
  Treatment treatment;
};

// Everything around the nodes and functions.
constexpr auto kFieldRules = std::to_array<FieldRule>({
    // It has only ever been 1.
    {"SavedModel", "saved_model_schema_version", Treatment::kIgnored},

    // Which releases may load the graph. One that does gives its ops the same meaning.
    {"GraphDef", "version", Treatment::kIgnored},
    {"GraphDef", "versions", Treatment::kIgnored},
    // For error messages.
    {"GraphDef", "debug_info", Treatment::kIgnored},
    {"GradientDef", "function_name", Treatment::kFunctionName},
    {"GradientDef", "gradient_func", Treatment::kFunctionName},
    // Its keys end in counters, so each entry counts at the nodes that select it.
    {"FunctionDefLibrary", "registered_gradients", Treatment::kApart},

    {"MetaGraphDef", "meta_info_def", Treatment::kApart},
    {"MetaGraphDef", "saver_def", Treatment::kApart},
    {"MetaGraphDef", "collection_def", Treatment::kApart},
    {"MetaGraphDef", "signature_def", Treatment::kApart},
    {"MetaGraphDef", "asset_file_def", Treatment::kApart},
    {"SavedObjectGraph", "nodes", Treatment::kApart},
    {"SavedObjectGraph", "concrete_functions", Treatment::kApart},

    // Notes on how the file was written, which no loader acts on.
    {"MetaInfoDef", "meta_graph_version", Treatment::kIgnored},
    {"MetaInfoDef", "tensorflow_version", Treatment::kIgnored},
    {"MetaInfoDef", "tensorflow_git_version", Treatment::kIgnored},
    {"MetaInfoDef", "stripped_default_attrs", Treatment::kIgnored},
    // Loaders have their own descriptions of TensorFlow's ops. Those of custom ops count.
    {"MetaInfoDef", "stripped_op_list", Treatment::kApart},
    {"FunctionAliasesEntry", "key", Treatment::kFunctionName},

    {"SaverDef", "filename_tensor_name", Treatment::kNodeName},
    {"SaverDef", "save_tensor_name", Treatment::kNodeName},
    {"SaverDef", "restore_op_name", Treatment::kNodeName},
    // They say which old checkpoints training deletes.
    {"SaverDef", "max_to_keep", Treatment::kIgnored},
    {"SaverDef", "keep_checkpoint_every_n_hours", Treatment::kIgnored},

    {"NodeList", "value", Treatment::kNodeName},
    {"TensorInfo", "name", Treatment::kNodeName},
    {"CooSparse", "values_tensor_name", Treatment::kNodeName},
    {"CooSparse", "indices_tensor_name", Treatment::kNodeName},
    {"CooSparse", "dense_shape_tensor_name", Treatment::kNodeName},

    {"SavedObject", "children", Treatment::kApart},
    {"ObjectReference", "node_id", Treatment::kObjectId},
    {"SlotVariableReference", "original_variable_node_id", Treatment::kObjectId},
    {"SlotVariableReference", "slot_variable_node_id", Treatment::kObjectId},
    {"SaveableObject", "save_function", Treatment::kObjectId},
    {"SaveableObject", "restore_function", Treatment::kObjectId},
    {"SavedConcreteFunction", "bound_inputs", Treatment::kObjectId},
    {"SavedFunction", "concrete_functions", Treatment::kFunctionName},
    {"SavedBareConcreteFunction", "concrete_function_name", Treatment::kFunctionName},
    {"CapturedTensor", "concrete_function", Treatment::kFunctionName},
    {"SavedConstant", "operation", Treatment::kNodeName},
    // A label, often with a counter. Python finds a variable's value by the path to its object.
    {"SavedVariable", "name", Treatment::kIgnored},
    // Placement.
    {"SavedVariable", "device", Treatment::kIgnored},
    {"SavedResource", "device", Treatment::kIgnored},
});

}  // namespace

Treatment TreatmentOf(const tf::MessageType& message, const tf::FieldType& field) {
  const std::string_view name = message.name.substr(message.name.rfind('.') + 1);
  const auto* rule = std::ranges::find_if(kFieldRules, [&](const FieldRule& each) {
    return each.field == field.name && each.message == name;
  });
  return rule == kFieldRules.end() ? Treatment::kAsWritten : rule->treatment;
}

bool IsIgnoredAttr(const tf::Attr& attr, const tf::OpFacts* op) {
  if (std::ranges::contains(kIgnoredAttrs, attr.name)) return true;
  if (std::ranges::contains(kIgnoredBuiltinAttrs, attr.name)) {
    return op != nullptr && tf::FindBuiltinOp(op->name) != nullptr;
  }
  // A dataset's metadata is its name, which by default ends in a counter.
  if (attr.name == "metadata" && op != nullptr) return op->name.contains("Dataset");
  return attr.name.starts_with('_') && Mentions(attr.name, kNamingWords) &&
         (attr.value.String() || !attr.value.Strings().empty());
}

}  // namespace phasor
