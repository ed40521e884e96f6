#include "engine/tensorflow/mentions.h"

#include "engine/base/limits.h"
#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/wire.h"

namespace phasor::tf {
namespace {

using Role = Mention::Role;
using Keep = std::function<bool(const Mention&)>;

bool IsMessage(std::string_view bytes) {
  wire::Field field;
  wire::Step step = wire::Step::kField;
  while (step == wire::Step::kField) step = wire::TakeField(bytes, field);
  return step == wire::Step::kEnd;
}

void CollectStrings(std::string_view bytes, int depth, std::vector<std::string_view>& strings) {
  if (depth > kMaxMessageNesting || !IsMessage(bytes)) return;
  for (const wire::Field& field : wire::Fields(bytes)) {
    if (field.type != wire::Type::length_delimited || field.bytes.empty()) continue;
    if (field.bytes.size() <= kMaxNameBytes) strings.push_back(field.bytes);
    CollectStrings(field.bytes, depth + 1, strings);
  }
}

std::vector<std::string_view> StringsIn(std::string_view message) {
  std::vector<std::string_view> strings;
  CollectStrings(message, 0, strings);
  return strings;
}

Role RoleOfCollection(std::string_view key) {
  if (key == "saved_model_main_op" || key == "legacy_init_op") return Role::kInitOp;
  if (key == "saved_model_assets") return Role::kAsset;
  if (key == "savers") return Role::kSaver;
  return key.ends_with("variables") || key == "global_step" ? Role::kVariable : Role::kCollection;
}

// These two answer nothing if the whole signature or collection is to go.

std::optional<std::string> FilterSignature(std::string_view owner, std::string_view signature,
                                           const Keep& keep) {
  std::string kept;
  std::vector<std::string_view> lost_inputs;
  bool lost = false;
  for (const wire::Field& field : wire::Fields(signature)) {
    const bool input = field.IsBytes(SignatureField::kInput);
    if (input || field.IsBytes(SignatureField::kOutput)) {
      const Role output = owner == "__saved_model_init_op" ? Role::kInitOp : Role::kOutput;
      const std::string_view key = wire::BytesOf(field.bytes, wire::kMapKey);
      if (!keep({input ? Role::kInput : output, owner, key,
                 StringsIn(wire::BytesOf(field.bytes, wire::kMapValue))})) {
        if (input) lost_inputs.push_back(key);
        lost = true;
        continue;
      }
    } else if (field.IsBytes(SignatureField::kDefaults) &&
               std::ranges::binary_search(lost_inputs, wire::BytesOf(field.bytes, wire::kMapKey))) {
      continue;
    }
    kept.append(field.raw);
  }
  if (lost && !wire::FindBytes(kept, SignatureField::kOutput)) return std::nullopt;
  return kept;
}

std::optional<std::string> FilterCollection(std::string_view owner, std::string_view collection,
                                            const Keep& keep) {
  for (const wire::Field& list : wire::Fields(collection)) {
    const bool names = list.IsBytes(CollectionField::kNodeList);
    if (!names && !list.IsBytes(CollectionField::kBytesList) &&
        !list.IsBytes(CollectionField::kAnyList)) {
      continue;
    }
    std::string items;
    for (const wire::Field& item : wire::Fields(list.bytes)) {
      if (keep({RoleOfCollection(owner), owner, "",
                names ? std::vector{item.bytes} : StringsIn(item.bytes)})) {
        items.append(item.raw);
      }
    }
    if (items.size() == list.bytes.size()) break;
    if (items.empty()) return std::nullopt;
    std::string kept;
    wire::AppendBytesField(list.number, items, kept);
    return kept;
  }
  return std::string(collection);
}

void VisitConstants(std::string_view object_graph, const Keep& visit) {
  for (const wire::Field& object : wire::Fields(object_graph)) {
    if (!object.IsBytes(ObjectGraphField::kObject)) continue;
    if (const auto constant = wire::FindBytes(object.bytes, ObjectField::kConstant)) {
      visit({Role::kConstant, "", "", StringsIn(*constant)});
    }
  }
}

}  // namespace

std::string FilterMentions(std::string_view meta_graph, const Keep& keep) {
  std::string kept;
  const bool assets_are_indexed = HasObjectGraph(meta_graph);
  for (const wire::Field& field : wire::Fields(meta_graph)) {
    const bool signature = field.IsBytes(MetaGraphField::kSignature);
    if (signature || field.IsBytes(MetaGraphField::kCollection)) {
      const std::string_view key = wire::BytesOf(field.bytes, wire::kMapKey);
      const std::string_view value = wire::BytesOf(field.bytes, wire::kMapValue);
      if (const auto rest = (signature ? FilterSignature : FilterCollection)(key, value, keep)) {
        wire::AppendBytesField(field.number, wire::MapEntry(key, *rest), kept);
      }
      continue;
    }
    bool stays = true;
    if (field.IsBytes(MetaGraphField::kSaver)) {
      stays = keep({Role::kSaver, "", "", StringsIn(field.bytes)});
    } else if (field.IsBytes(MetaGraphField::kAsset)) {
      const std::string_view info = wire::BytesOf(field.bytes, AssetField::kTensorInfo);
      stays = keep({Role::kAsset, "", "", StringsIn(info)}) || assets_are_indexed;
    } else if (field.IsBytes(MetaGraphField::kObjects)) {
      VisitConstants(field.bytes, keep);
    }
    if (stays) kept.append(field.raw);
  }
  return kept;
}

std::string AddToSignature(std::string_view meta_graph, std::string_view owner,
                           std::span<const SignatureEntry> entries) {
  std::string added;
  for (const auto& [role, key, tensor] : entries) {
    std::string info;
    wire::AppendBytesField(TensorInfoField::kName, tensor.name, info);
    wire::AppendVarintField(TensorInfoField::kType, static_cast<std::uint64_t>(tensor.type), info);
    const std::string shape = tensor.shape ? ShapeAttr(*tensor.shape) : UnknownShapeAttr();
    wire::AppendBytesField(TensorInfoField::kShape, wire::BytesOf(shape, AttrValueField::kShape),
                           info);
    wire::AppendBytesField(role == Role::kInput ? SignatureField::kInput : SignatureField::kOutput,
                           wire::MapEntry(key, info), added);
  }

  std::string edited;
  for (const wire::Field& field : wire::Fields(meta_graph)) {
    if (!field.IsBytes(MetaGraphField::kSignature) ||
        wire::BytesOf(field.bytes, wire::kMapKey) != owner) {
      edited.append(field.raw);
      continue;
    }
    const std::string signature = std::string(wire::BytesOf(field.bytes, wire::kMapValue)) + added;
    wire::AppendBytesField(field.number, wire::MapEntry(owner, signature), edited);
  }
  return Canonical(Message::kMetaGraphDef, edited);
}

bool HasObjectGraph(std::string_view meta_graph) {
  return wire::FindBytes(meta_graph, MetaGraphField::kObjects).has_value();
}

std::vector<std::string_view> GradientFunctions(std::string_view graph_rest) {
  return StringsIn(wire::BytesOf(graph_rest, GraphField::kLibrary));
}

}  // namespace phasor::tf
