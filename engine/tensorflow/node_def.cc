#include "engine/tensorflow/node_def.h"

#include <protozero/pbf_writer.hpp>

#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/wire.h"

namespace phasor::tf {

std::string_view Definition::Device() const { return wire::BytesOf(details, NodeField::kDevice); }

std::optional<AttrValue> Definition::Find(std::string_view attr) const {
  const auto value = wire::FindInMap(details, NodeField::kAttr, attr);
  return value ? std::optional(AttrValue(*value)) : std::nullopt;
}

std::vector<Attr> Definition::Attrs() const { return ReadAttrs(details, NodeField::kAttr); }

void SplitNode(std::string_view node_def, NodeParts& parts) {
  parts.name = {};
  parts.inputs.clear();
  parts.definition = {};
  parts.scratch.clear();
  std::string_view adjacent;
  for (const wire::Field& field : wire::Fields(node_def)) {
    if (field.number <= NodeField::kInput && field.type == wire::Type::length_delimited) {
      wire::RequireUtf8(field.bytes);
      if (field.number == NodeField::kName) parts.name = field.bytes;
      if (field.number == NodeField::kOp) parts.definition.op = field.bytes;
      if (field.number == NodeField::kInput) parts.inputs.push_back(field.bytes);
    } else if (!wire::Extend(adjacent, field.raw)) {
      if (!adjacent.empty()) parts.scratch.append(adjacent);
      adjacent = field.raw;
    }
  }
  parts.definition.details =
      parts.scratch.empty() ? adjacent : std::string_view(parts.scratch.append(adjacent));
}

void JoinNode(std::string_view name, Definition definition,
              std::span<const std::string_view> inputs, std::string& out) {
  if (!name.empty()) wire::AppendBytesField(NodeField::kName, name, out);
  if (!definition.op.empty()) wire::AppendBytesField(NodeField::kOp, definition.op, out);
  for (const std::string_view input : inputs) wire::AppendBytesField(NodeField::kInput, input, out);
  out.append(definition.details);
}

std::string_view CanonicalDetails(std::string_view details, std::string& scratch) {
  return Canonical(TypeOf(Message::kNodeDef), details, scratch);
}

void AppendDetails(std::string_view device, std::span<const Attr> attrs, std::string& out) {
  if (!device.empty()) wire::AppendBytesField(NodeField::kDevice, device, out);
  for (const Attr& attr : attrs) {
    protozero::pbf_writer node(out);
    protozero::pbf_writer entry(node, NodeField::kAttr);
    entry.add_bytes(wire::kMapKey, attr.name.data(), attr.name.size());
    entry.add_bytes(wire::kMapValue, attr.value.bytes().data(), attr.value.bytes().size());
  }
}

std::string MakeDetails(std::string_view device, std::span<const Attr> attrs) {
  std::string details;
  AppendDetails(device, attrs, details);
  return Canonical(Message::kNodeDef, details);
}

}  // namespace phasor::tf
