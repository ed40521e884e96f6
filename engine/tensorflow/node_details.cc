#include "engine/tensorflow/node_details.h"

#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/wire.h"

namespace phasor::tf {
namespace {

constexpr std::string_view kColocationAttr = "_class";
constexpr std::string_view kColocationPrefix = "loc:@";
/// Before this version, a Placeholder wrote an unknown shape as that of a scalar.
constexpr std::int32_t kFirstWithScalarPlaceholders = 22;

std::optional<std::vector<std::int64_t>> ReadShape(std::string_view shape) {
  std::string value;
  wire::AppendBytesField(AttrValueField::kShape, shape, value);
  return AttrValue(value).Shape();
}

}  // namespace

std::string AmendDetails(Definition node, std::string_view device, std::span<const Attr> attrs) {
  std::string details = MakeDetails(device, attrs);
  for (const wire::Field& field : wire::Fields(node.details)) {
    if (!field.IsBytes(NodeField::kDevice) && !field.IsBytes(NodeField::kAttr)) {
      details.append(field.raw);
    }
  }
  return details;
}

std::string WithAttr(Definition node, std::string_view name, std::string_view value) {
  std::vector<Attr> attrs = node.Attrs();
  std::erase_if(attrs, [&](const Attr& attr) { return attr.name == name; });
  if (!value.empty()) attrs.push_back({name, AttrValue(value)});
  return AmendDetails(node, node.Device(), attrs);
}

std::string FunctionAttr(const FunctionRef& function) {
  std::string named;
  if (!function.name.empty())
    wire::AppendBytesField(NameAttrListField::kName, function.name, named);
  for (const Attr& attr : function.attrs) {
    wire::AppendBytesField(NameAttrListField::kAttr, wire::MapEntry(attr.name, attr.value.bytes()),
                           named);
  }
  std::string value;
  wire::AppendBytesField(AttrValueField::kFunction, named, value);
  return value;
}

std::vector<std::string_view> ColocatedWith(Definition node) {
  std::vector<std::string_view> nodes;
  for (const std::string_view entry : node.Find(kColocationAttr).value_or(AttrValue()).Strings()) {
    if (entry.starts_with(kColocationPrefix)) {
      nodes.push_back(entry.substr(kColocationPrefix.size()));
    }
  }
  return nodes;
}

std::string WithColocation(Definition node, std::span<const std::string_view> nodes) {
  std::vector<std::string> entries;
  entries.reserve(nodes.size());
  for (const std::string_view name : nodes) entries.emplace_back(kColocationPrefix).append(name);
  const std::vector<std::string_view> views(entries.begin(), entries.end());
  return WithAttr(node, kColocationAttr, views.empty() ? "" : StringListAttr(views));
}

std::optional<std::vector<std::int64_t>> StatedShape(Definition node, std::int32_t port,
                                                     std::int32_t producer) {
  if (node.op.starts_with("Placeholder")) {
    auto shape = node.Find("shape").value_or(AttrValue()).Shape();
    const bool ambiguous = node.op == "Placeholder" && producer < kFirstWithScalarPlaceholders;
    if (shape && (!shape->empty() || !ambiguous)) return shape;
  }
  const std::string_view shapes = node.Find("_output_shapes").value_or(AttrValue()).bytes();
  for (const wire::Field& shape : wire::Fields(wire::BytesOf(shapes, AttrValueField::kList))) {
    if (shape.IsBytes(ListField::kShape) && port-- == 0) return ReadShape(shape.bytes);
  }
  return std::nullopt;
}

std::vector<std::int64_t> ShapeOfTensor(std::string_view tensor) {
  return ReadShape(wire::BytesOf(tensor, TensorField::kShape))
      .value_or(std::vector<std::int64_t>());
}

}  // namespace phasor::tf
