#include "engine/lineage/body_ports.h"

#include "engine/lineage/op_digest.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/wire.h"

namespace phasor {

const tf::OpFacts* BodyPorts::FactsOf(std::string_view op) {
  if (const tf::OpFacts* builtin = tf::FindBuiltinOp(op)) return builtin;
  const VertexId function = graph_.Find(VertexKind::kFunction, op);
  if (!graph_[function].defined()) return graph_.catalog().Find(op);
  const auto [entry, added] = signatures_.try_emplace(op);
  if (added) entry->second = tf::ParseOpDef(SignatureOf(graph_.Text(function)));
  return &entry->second;
}

std::optional<std::int32_t> BodyPorts::PortOf(const tf::Function& function,
                                              const tf::BodyRef& ref) {
  if (ref.control) return kControlPort;
  if (ref.output_arg.empty()) return ref.output_index;
  const tf::Definition node = function.nodes[ref.index].definition;
  const tf::OpFacts* facts = FactsOf(node.op);
  if (facts == nullptr) return std::nullopt;
  // A call has one list of outputs, and measuring it for each of them would be quadratic.
  if (facts->outputs.size() == 1 && facts->outputs.front().name == ref.output_arg) {
    return ref.output_index;
  }
  return facts->OutputPort(node, ref.output_arg, ref.output_index);
}

std::string_view SignatureOf(std::string_view function_def) {
  return tf::wire::BytesOf(function_def, tf::FunctionField::kSignature);
}

LocalGraph GraphOf(const tf::Function& function) {
  LocalGraph body;
  for (const tf::BodyNode& node : function.nodes) {
    body.AddVertex();
    for (const tf::BodyRef& ref : node.inputs) {
      if (ref.kind == tf::BodyRef::Kind::kNode) body.AddParent(ref.index);
    }
  }
  return body;
}

std::string UnknownFunctionFields(std::string_view function_def) {
  const tf::MessageType& function = tf::TypeOf(tf::Message::kFunctionDef);
  const tf::MessageType& op_def = *function.fields[tf::FunctionField::kSignature].message;
  const std::string_view signature = SignatureOf(function_def);
  std::string unknown = UnknownFields(function, function_def) + UnknownFields(op_def, signature);
  for (const tf::wire::Field& field : tf::wire::Fields(signature)) {
    const tf::FieldType* type = op_def.Find(field);
    if (type != nullptr && type->message != nullptr) {
      unknown += UnknownFields(*type->message, field.bytes);
    }
  }
  return unknown;
}

}  // namespace phasor
