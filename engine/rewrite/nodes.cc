#include "engine/rewrite/nodes.h"

#include "engine/tensorflow/constant.h"
#include "engine/tensorflow/make_attr.h"

namespace phasor::rewrite {

NewNode PassThrough(std::span<const tf::DataType> types, std::string_view device) {
  if (types.empty()) return NoOp(device);
  const bool one = types.size() == 1;
  const std::string value = one ? tf::TypeAttr(types.front()) : tf::TypeListAttr(types);
  const tf::Attr attr = {"T", tf::AttrValue(value)};
  return {one ? "Identity" : "IdentityN", tf::MakeDetails(device, {&attr, 1})};
}

NewNode Identity(tf::DataType type, std::string_view device) {
  return PassThrough({&type, 1}, device);
}

NewNode NoOp(std::string_view device) { return {"NoOp", tf::MakeDetails(device, {})}; }

bool IsNoOp(const Draft& draft, VertexId node) {
  return draft.Has(node) && draft.Definition(node).op == "NoOp";
}

NewNode Constant(tf::DataType type, std::string_view json) {
  return {"Const", tf::ConstDetails("", OrRefuse(tf::TensorFromJson(type, json)))};
}

NewNode InheritPlacement(tf::Definition before, const NewNode& successor) {
  std::vector<tf::Attr> attrs = tf::Definition(successor).Attrs();
  for (const std::string_view name : {"_class", "_output_shapes"}) {
    if (const auto value = before.Find(name)) attrs.push_back({name, *value});
  }
  return {successor.op, tf::MakeDetails(before.Device(), attrs)};
}

Endpoint ControlOn(Draft& draft, Endpoint tensor) {
  if (tensor.port == kControlPort ||
      draft.TraitsOf(tensor.vertex).op_class != tf::OpClass::kSwitch) {
    return ControlOf(tensor.vertex);
  }
  const NewNode pivot = Identity(draft.TypeOf(tensor).value_or(tf::DataType::kBool), "");
  const std::string name = std::format("{}/pivot_{}", draft.Name(tensor.vertex), tensor.port);
  return ControlOf(draft.Add(name, pivot, {&tensor, 1}));
}

}  // namespace phasor::rewrite
