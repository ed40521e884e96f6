#include "engine/tensorflow/signature_def.h"

#include <algorithm>

#include "engine/tensorflow/attr_value.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/wire.h"
#include "text/format.h"

namespace phasor::tf {
namespace {

/// Old SavedModels leave out the `:0`.
void AddTensor(std::string_view name, std::vector<std::string>& tensors) {
  if (name.empty()) return;
  tensors.emplace_back(name);
  if (name.find(':') == std::string_view::npos) tensors.back().append(":0");
}

/// Recursion is bounded: the TensorInfo passed the check on nesting.
void AddComponents(std::string_view info, std::vector<std::string>& tensors) {
  AddTensor(wire::BytesOf(info, TensorInfoField::kName), tensors);
  const std::string_view sparse = wire::BytesOf(info, TensorInfoField::kSparse);
  for (const auto part : {SparseField::kIndices, SparseField::kValues, SparseField::kDenseShape}) {
    AddTensor(wire::BytesOf(sparse, part), tensors);
  }
  for (const wire::Field& field : wire::Fields(wire::BytesOf(info, TensorInfoField::kComposite))) {
    if (field.IsBytes(CompositeField::kComponent)) AddComponents(field.bytes, tensors);
  }
}

std::vector<NamedTensors> ReadTensorMap(std::string_view signature, std::uint32_t number) {
  std::vector<NamedTensors> entries;
  for (const wire::Field& field : wire::Fields(signature)) {
    if (!field.IsBytes(number)) continue;
    NamedTensors entry{std::string(wire::BytesOf(field.bytes, wire::kMapKey)), {}};
    AddComponents(wire::BytesOf(field.bytes, wire::kMapValue), entry.tensors);
    if (!entry.tensors.empty()) entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

std::map<std::string, std::string> AssetFiles(std::string_view meta_graph) {
  std::map<std::string, std::string> files;
  const auto add = [&](std::string_view asset) {
    const std::string_view name =
        wire::BytesOf(wire::BytesOf(asset, AssetField::kTensorInfo), TensorInfoField::kName);
    wire::RequireUtf8(name);
    std::vector<std::string> tensors;
    AddTensor(name, tensors);
    for (const std::string& tensor : tensors)
      files[tensor] = wire::BytesOf(asset, AssetField::kFileName);
  };
  for (const wire::Field& field : wire::Fields(meta_graph)) {
    if (field.IsBytes(MetaGraphField::kAsset)) add(field.bytes);
  }
  const std::string_view collection =
      wire::FindInMap(meta_graph, MetaGraphField::kCollection, "saved_model_assets").value_or("");
  for (const wire::Field& any :
       wire::Fields(wire::BytesOf(collection, CollectionField::kAnyList))) {
    if (any.IsBytes(CollectionListField::kValue)) add(wire::BytesOf(any.bytes, AnyField::kValue));
  }
  return files;
}

std::vector<std::string> Tags(std::string_view meta_graph) {
  std::vector<std::string> tags;
  for (const wire::Field& field : wire::Fields(wire::BytesOf(meta_graph, MetaGraphField::kInfo))) {
    if (!field.IsBytes(MetaInfoField::kTag)) continue;
    wire::RequireUtf8(field.bytes);
    tags.emplace_back(field.bytes);
  }
  return tags;
}

std::vector<std::string> SignatureKeys(std::string_view meta_graph) {
  std::vector<std::string> keys;
  for (const wire::Field& entry : wire::Fields(meta_graph)) {
    if (entry.IsBytes(MetaGraphField::kSignature)) {
      keys.emplace_back(wire::BytesOf(entry.bytes, wire::kMapKey));
    }
  }
  return keys;
}

std::optional<ServingSignature> ChooseSignature(std::string_view meta_graph, std::string_view key) {
  std::vector<std::string> keys = SignatureKeys(meta_graph);
  std::erase_if(keys, [](const std::string& each) { return each.starts_with("__"); });
  if (key.empty()) {
    if (keys.empty()) return std::nullopt;
    const auto preferred = std::ranges::find(keys, std::string_view("serving_default"));
    key = preferred == keys.end() ? keys.front() : *preferred;
  }
  const auto signature = wire::FindInMap(meta_graph, MetaGraphField::kSignature, key);
  if (!signature && keys.empty()) {
    Refuse(ErrorKind::kBadFile,
           "there is no signature '{}': the file has none; leave out "
           "--signature-key",
           key);
  }
  if (!signature) {
    Refuse(ErrorKind::kBadFile, "there is no signature '{}'; give --signature-key one of: {}", key,
           Join(keys, ", "));
  }
  std::vector<std::string> assets;
  for (const auto& [tensor, file] : AssetFiles(meta_graph)) assets.push_back(tensor);
  return ServingSignature{std::string(key), ReadTensorMap(*signature, SignatureField::kInput),
                          ReadTensorMap(*signature, SignatureField::kOutput), std::move(assets)};
}

std::vector<ServingSignature> ReadSignatures(std::string_view meta_graph) {
  std::vector<ServingSignature> signatures;
  for (const std::string_view entry : wire::AllBytes(meta_graph, MetaGraphField::kSignature)) {
    const std::string_view key = wire::BytesOf(entry, wire::kMapKey);
    if (key.empty() || key.starts_with("__")) continue;
    const std::string_view signature = wire::BytesOf(entry, wire::kMapValue);
    signatures.push_back({std::string(key), ReadTensorMap(signature, SignatureField::kInput),
                          ReadTensorMap(signature, SignatureField::kOutput)});
  }
  return signatures;
}

std::map<std::string, std::vector<std::int64_t>> SignatureShapes(std::string_view meta_graph) {
  std::map<std::string, std::vector<std::int64_t>> shapes;
  for (const std::string_view entry : wire::AllBytes(meta_graph, MetaGraphField::kSignature)) {
    for (const wire::Field& port : wire::Fields(wire::BytesOf(entry, wire::kMapValue))) {
      if (!port.IsBytes(SignatureField::kInput) && !port.IsBytes(SignatureField::kOutput)) continue;
      const std::string_view info = wire::BytesOf(port.bytes, wire::kMapValue);
      const auto shape = wire::FindBytes(info, TensorInfoField::kShape);
      std::vector<std::string> names;
      AddTensor(wire::BytesOf(info, TensorInfoField::kName), names);
      if (!shape || names.empty()) continue;
      std::string attr;
      wire::AppendBytesField(AttrValueField::kShape, *shape, attr);
      if (auto dims = AttrValue(attr).Shape()) shapes.emplace(names.front(), std::move(*dims));
    }
  }
  return shapes;
}

}  // namespace phasor::tf
