#include "engine/tensorflow/model_edits.h"

#include <algorithm>
#include <set>

#include "engine/base/digest.h"
#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/node_def.h"
#include "engine/tensorflow/signature_def.h"
#include "engine/tensorflow/wire.h"
#include "text/format.h"

namespace phasor::tf {
namespace {

constexpr std::string_view kMainOpKey = "saved_model_main_op";
constexpr std::uint32_t kMethodNameField = 3;

std::string AsField(std::uint32_t number, std::string_view bytes) {
  std::string field;
  wire::AppendBytesField(number, bytes, field);
  return field;
}

template <typename Test>
std::string WithoutFields(std::string_view message, const Test& goes) {
  std::string kept;
  for (const wire::Field& field : wire::Fields(message)) {
    if (!goes(field)) kept.append(field.raw);
  }
  return kept;
}

/// Takes the place of an entry with the same key.
std::string WithEntry(std::string_view meta_graph, std::uint32_t map, std::string_view key,
                      std::string_view value) {
  const std::string rest = WithoutFields(meta_graph, [&](const wire::Field& field) {
    return field.IsBytes(map) && wire::BytesOf(field.bytes, wire::kMapKey) == key;
  });
  return Canonical(Message::kMetaGraphDef, rest + AsField(map, wire::MapEntry(key, value)));
}

}  // namespace

bool HasSaver(std::string_view meta_graph) {
  return wire::FindBytes(meta_graph, MetaGraphField::kSaver).has_value();
}

bool HasInitOp(std::string_view meta_graph) {
  return wire::FindInMap(meta_graph, MetaGraphField::kSignature, kInitOpSignature) ||
         wire::FindInMap(meta_graph, MetaGraphField::kCollection, kMainOpKey) ||
         wire::FindInMap(meta_graph, MetaGraphField::kCollection, "legacy_init_op");
}

bool HasServingSignature(std::string_view meta_graph) {
  return std::ranges::any_of(SignatureKeys(meta_graph),
                             [](const std::string& key) { return !key.starts_with("__"); });
}

std::string WithDefaultTag(std::string_view meta_graph) {
  if (!Tags(meta_graph).empty()) return std::string(meta_graph);
  const std::string info = std::string(wire::BytesOf(meta_graph, MetaGraphField::kInfo)) +
                           AsField(MetaInfoField::kTag, "serve");
  const std::string rest = WithoutFields(
      meta_graph, [](const wire::Field& field) { return field.IsBytes(MetaGraphField::kInfo); });
  return Canonical(Message::kMetaGraphDef, AsField(MetaGraphField::kInfo, info) + rest);
}

std::string WithEmptySignature(std::string_view meta_graph, std::string_view key) {
  return WithEntry(meta_graph, MetaGraphField::kSignature, key,
                   AsField(kMethodNameField, "tensorflow/serving/predict"));
}

std::string WithInitOp(std::string_view meta_graph, std::string_view node) {
  return WithEntry(meta_graph, MetaGraphField::kCollection, kMainOpKey,
                   AsField(CollectionField::kNodeList, AsField(CollectionListField::kValue, node)));
}

std::string WithAssets(std::string_view meta_graph,
                       const std::map<std::string, std::string>& files) {
  std::string result = WithoutFields(
      meta_graph, [](const wire::Field& field) { return field.IsBytes(MetaGraphField::kAsset); });
  for (const auto& [tensor, file] : files) {
    result += AsField(MetaGraphField::kAsset,
                      AsField(AssetField::kTensorInfo, AsField(TensorInfoField::kName, tensor)) +
                          AsField(AssetField::kFileName, file));
  }
  return Canonical(Message::kMetaGraphDef, result);
}

std::string WithoutObjectGraph(std::string_view meta_graph) {
  // tf.saved_model.load would offer the init op's signature as one to call, so the collection that
  // older models use names the op instead.
  const std::string plain = WithoutFields(
      WithoutSignature(meta_graph, kInitOpSignature),
      [](const wire::Field& field) { return field.IsBytes(MetaGraphField::kObjects); });
  const std::string_view signature =
      wire::FindInMap(meta_graph, MetaGraphField::kSignature, kInitOpSignature).value_or("");
  const auto init_op = wire::FindInMap(signature, SignatureField::kOutput, kInitOpSignature);
  return init_op ? WithInitOp(plain, wire::BytesOf(*init_op, TensorInfoField::kName)) : plain;
}

std::string WithoutSignature(std::string_view meta_graph, std::string_view key) {
  return WithoutFields(meta_graph, [&](const wire::Field& field) {
    return field.IsBytes(MetaGraphField::kSignature) &&
           wire::BytesOf(field.bytes, wire::kMapKey) == key;
  });
}

std::string WithSignatureCopy(std::string_view meta_graph, std::string_view original,
                              std::string_view key, std::string_view before) {
  const auto signature = wire::FindInMap(meta_graph, MetaGraphField::kSignature, original);
  if (!signature) return std::string(meta_graph);
  const std::string_view old =
      wire::FindInMap(before, MetaGraphField::kSignature, key).value_or("");
  // Of two values of one field, the last counts.
  return WithEntry(
      meta_graph, MetaGraphField::kSignature, key,
      std::string(*signature) + AsField(kMethodNameField, wire::BytesOf(old, kMethodNameField)));
}

std::vector<std::string> DropWhatOnlyTrains(Envelope& envelope) {
  std::vector<std::string> dropped;
  envelope.saved_model_rest =
      WithoutFields(envelope.saved_model_rest, [&](const wire::Field& field) {
        if (!field.IsBytes(SavedModelField::kMetaGraph)) return false;
        dropped.push_back(Join(Tags(field.bytes), ","));
        return true;
      });
  envelope.meta_graph_index = 0;
  std::string rest;
  for (const wire::Field& field : wire::Fields(envelope.graph_rest)) {
    if (!field.IsBytes(GraphField::kLibrary)) {
      rest.append(field.raw);
      continue;
    }
    const std::string library = WithoutFields(field.bytes, [](const wire::Field& each) {
      return each.IsBytes(LibraryField::kRegisteredGradient);
    });
    if (!library.empty()) rest += AsField(GraphField::kLibrary, library);
  }
  envelope.graph_rest = std::move(rest);
  return dropped;
}

std::uint64_t DigestNode(std::string_view node_def) {
  const auto digest = [&] {
    NodeParts node;
    std::string scratch;
    SplitNode(node_def, node);
    Hasher hasher;
    hasher.Text(node.name).Text(node.definition.op);
    hasher.Text(CanonicalDetails(node.definition.details, scratch));
    std::set<std::string_view> controls;
    for (const std::string_view input : node.inputs) {
      if (input.starts_with('^')) {
        controls.insert(input);
      } else {
        hasher.Text(input.ends_with(":0") ? input.substr(0, input.size() - 2) : input);
      }
    }
    for (const std::string_view control : controls) hasher.Text(control);
    return hasher.Finish().low;
  };
  return Attempt(digest).value_or(0);
}

}  // namespace phasor::tf
