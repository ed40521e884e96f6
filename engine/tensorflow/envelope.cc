// The parts of model_file.h that work on an Envelope.
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/model_file.h"
#include "engine/tensorflow/signature_def.h"
#include "engine/tensorflow/wire.h"

namespace phasor::tf {
namespace {

/// An Envelope is stored as a protobuf message with these fields.
enum Stored : std::uint32_t {
  kContainer = 1,
  kGraphRest = 2,
  kMetaGraphRest = 3,
  kSavedModelRest = 4,
  kMetaGraphIndex = 5,
  kSavedNodes = 6,
  kWeights = 7,
};

/// `message` with `value` added as field `number`, after `skip` fields of that number.
std::string Insert(std::string_view message, std::uint32_t number, std::uint32_t skip,
                   std::string_view value) {
  std::size_t split = 0;
  for (const wire::Field& field : wire::Fields(message)) {
    if (field.number > number || (field.number == number && skip-- == 0)) break;
    split += field.raw.size();
  }
  std::string out;
  out.reserve(message.size() + value.size() + 2 * protozero::max_varint_length);
  out.append(message.substr(0, split));
  wire::AppendBytesField(number, value, out);
  out.append(message.substr(split));
  return out;
}

}  // namespace

std::string Envelope::Encode() const {
  std::string out;
  if (container != Container::kGraphDef) {
    wire::AppendVarintField(kContainer, static_cast<std::uint64_t>(container), out);
  }
  if (!graph_rest.empty()) wire::AppendBytesField(kGraphRest, graph_rest, out);
  if (!meta_graph_rest.empty()) wire::AppendBytesField(kMetaGraphRest, meta_graph_rest, out);
  if (!saved_model_rest.empty()) wire::AppendBytesField(kSavedModelRest, saved_model_rest, out);
  if (meta_graph_index != 0) wire::AppendVarintField(kMetaGraphIndex, meta_graph_index, out);
  if (saved_nodes != 0) wire::AppendVarintField(kSavedNodes, saved_nodes, out);
  if (!weights.empty()) wire::AppendBytesField(kWeights, weights, out);
  return out;
}

Envelope Envelope::Decode(std::string_view bytes) {
  return {static_cast<Container>(wire::FindVarint(bytes, kContainer).value_or(0)),
          std::string(wire::BytesOf(bytes, kGraphRest)),
          std::string(wire::BytesOf(bytes, kMetaGraphRest)),
          std::string(wire::BytesOf(bytes, kSavedModelRest)),
          static_cast<std::uint32_t>(wire::FindVarint(bytes, kMetaGraphIndex).value_or(0)),
          wire::FindVarint(bytes, kSavedNodes).value_or(0),
          std::string(wire::BytesOf(bytes, kWeights))};
}

std::string_view Envelope::OpList() const {
  return wire::BytesOf(wire::BytesOf(meta_graph_rest, MetaGraphField::kInfo),
                       MetaInfoField::kOpList);
}

EnvelopeSummary Summarize(const Envelope& envelope) {
  const std::string_view versions = wire::BytesOf(envelope.graph_rest, GraphField::kVersions);
  const std::string_view info = wire::BytesOf(envelope.meta_graph_rest, MetaGraphField::kInfo);
  return {
      static_cast<std::int32_t>(wire::FindVarint(versions, VersionField::kProducer).value_or(0)),
      std::string(wire::BytesOf(info, MetaInfoField::kTensorFlowVersion)),
      Tags(envelope.meta_graph_rest), SignatureKeys(envelope.meta_graph_rest)};
}

std::string Wrap(std::string_view graph_def, const Envelope& envelope, Container container) {
  if (container == Container::kGraphDef) return std::string(graph_def);
  std::string meta_graph = Insert(envelope.meta_graph_rest, MetaGraphField::kGraph, 0, graph_def);
  if (container == Container::kMetaGraphDef) return meta_graph;

  std::string rest = envelope.saved_model_rest;
  if (envelope.container != Container::kSavedModel) {
    wire::AppendVarintField(SavedModelField::kSchemaVersion, 1, rest);
  }
  return Insert(rest, SavedModelField::kMetaGraph, envelope.meta_graph_index, meta_graph);
}

}  // namespace phasor::tf
