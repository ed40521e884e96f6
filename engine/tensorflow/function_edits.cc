#include "engine/tensorflow/function_edits.h"

#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/wire.h"

namespace phasor::tf {
namespace {

constexpr std::uint32_t kResourceArgumentIdField = 8;
constexpr std::string_view kInputShapesAttr = "_input_shapes";

std::string RetypedSignature(std::string_view op_def, const NewTypes& arguments,
                             const NewTypes& results) {
  std::string edited;
  std::size_t next_argument = 0;
  std::size_t next_result = 0;
  for (const wire::Field& field : wire::Fields(op_def)) {
    std::optional<DataType> type;
    if (field.IsBytes(OpField::kInput)) type = arguments.at(next_argument++);
    if (field.IsBytes(OpField::kOutput)) type = results.at(next_result++);
    if (!type) {
      edited.append(field.raw);
      continue;
    }
    std::string arg;
    wire::AppendBytesField(ArgField::kName, wire::BytesOf(field.bytes, ArgField::kName), arg);
    wire::AppendVarintField(ArgField::kType, static_cast<std::uint64_t>(*type), arg);
    wire::AppendBytesField(field.number, arg, edited);
  }
  return edited;
}

}  // namespace

std::string SpellInput(const BodyRef& input) {
  return (input.control ? "^" : "") + std::string(input.written);
}

EditableBody::EditableBody(const Function& function) {
  for (const BodyNode& node : function.nodes) {
    Node& copy = nodes.emplace_back(std::string(node.name), std::string(node.definition.op),
                                    std::string(node.definition.details));
    for (const BodyRef& input : node.inputs) copy.inputs.push_back(SpellInput(input));
  }
  for (const BodyRef& returned : function.returns) returns.emplace_back(returned.written);
}

std::string WithBody(std::string_view function_def, const EditableBody& body) {
  std::string edited;
  for (const wire::Field& field : wire::Fields(function_def)) {
    if (!field.IsBytes(FunctionField::kNode)) edited.append(field.raw);
  }
  for (const EditableBody::Node& node : body.nodes) {
    if (node.op.empty()) continue;
    const std::vector<std::string_view> inputs(node.inputs.begin(), node.inputs.end());
    std::string node_def;
    JoinNode(node.name, {node.op, node.details}, inputs, node_def);
    wire::AppendBytesField(FunctionField::kNode, node_def, edited);
  }
  // Of two entries with one key, a map keeps the last.
  const OpFacts signature = ParseOpDef(wire::BytesOf(function_def, FunctionField::kSignature));
  for (std::size_t i = 0; i < body.returns.size(); ++i) {
    if (body.returns[i].empty()) continue;
    wire::AppendBytesField(FunctionField::kReturn,
                           wire::MapEntry(signature.outputs[i].name, body.returns[i]), edited);
  }
  return CanonicalFunction(edited);
}

std::string WithTypes(std::string_view function_def, const NewTypes& arguments,
                      const NewTypes& results) {
  std::string edited;
  for (const wire::Field& field : wire::Fields(function_def)) {
    if (field.IsBytes(FunctionField::kSignature)) {
      wire::AppendBytesField(field.number, RetypedSignature(field.bytes, arguments, results),
                             edited);
    } else if (field.IsBytes(FunctionField::kArgAttr) || field.IsBytes(kResourceArgumentIdField)) {
      const std::uint64_t index = wire::FindVarint(field.bytes, wire::kMapKey).value_or(0);
      if (index >= arguments.size() || !arguments[index]) edited.append(field.raw);
    } else if (field.IsBytes(FunctionField::kAttr) &&
               wire::BytesOf(field.bytes, wire::kMapKey) == kInputShapesAttr) {
      const std::string unknown = UnknownShapeAttr();
      std::string shapes(wire::BytesOf(field.bytes, wire::kMapValue));
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (arguments[i]) shapes = WithShapeAt(AttrValue(shapes), i, AttrValue(unknown));
      }
      wire::AppendBytesField(field.number, wire::MapEntry(kInputShapesAttr, shapes), edited);
    } else {
      edited.append(field.raw);
    }
  }
  return CanonicalFunction(edited);
}

std::string WithShapeAt(AttrValue shapes, std::size_t index, AttrValue shape) {
  std::string list;
  std::size_t next = 0;
  for (const std::string_view old :
       wire::AllBytes(wire::BytesOf(shapes.bytes(), AttrValueField::kList), ListField::kShape)) {
    const std::string_view chosen =
        next++ == index ? wire::BytesOf(shape.bytes(), AttrValueField::kShape) : old;
    wire::AppendBytesField(ListField::kShape, chosen, list);
  }
  std::string value;
  wire::AppendBytesField(AttrValueField::kList, list, value);
  return value;
}

}  // namespace phasor::tf
