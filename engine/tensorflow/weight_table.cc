#include "engine/tensorflow/weight_table.h"

#include "engine/base/digest.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/node_details.h"
#include "engine/tensorflow/wire.h"
#include "text/format.h"

namespace phasor::tf {
namespace {

/// The schema's `digestBlockBytes`.
constexpr std::size_t kDigestBlockBytes = 8 << 20;

// A table is stored as a protobuf message, whose tensors and assets are maps.
struct WeightTableField {
  enum : std::uint8_t { kCheckpoint = 1, kUnread, kTensor, kAsset };
};
struct SummaryField {
  enum : std::uint8_t { kType = 1, kDimension, kBytes, kDigest };
};

std::string EncodeSummary(const TensorSummary& tensor) {
  std::string out;
  wire::AppendVarintField(SummaryField::kType, static_cast<std::uint32_t>(tensor.type), out);
  for (const std::int64_t size : tensor.shape) {
    wire::AppendVarintField(SummaryField::kDimension, size, out);
  }
  wire::AppendVarintField(SummaryField::kBytes, tensor.bytes, out);
  wire::AppendBytesField(SummaryField::kDigest, tensor.digest, out);
  return out;
}

TensorSummary DecodeSummary(std::string_view bytes) {
  TensorSummary tensor;
  for (const wire::Field& field : wire::Fields(bytes)) {
    if (field.number == SummaryField::kType) tensor.type = static_cast<DataType>(field.varint);
    if (field.number == SummaryField::kDimension) {
      tensor.shape.push_back(static_cast<std::int64_t>(field.varint));
    }
    if (field.number == SummaryField::kBytes) tensor.bytes = field.varint;
    if (field.number == SummaryField::kDigest) tensor.digest = field.bytes;
  }
  return tensor;
}

}  // namespace

TensorSummary SummarizeTensor(std::string_view tensor) {
  TensorSummary summary = {
      .type = static_cast<DataType>(wire::FindVarint(tensor, TensorField::kType).value_or(0)),
      .shape = ShapeOfTensor(tensor)};
  std::string_view elements;
  for (const wire::Field& field : wire::Fields(tensor)) {
    if (field.number < TensorField::kContent) continue;
    summary.bytes += field.bytes.size();
    // Packed floats and doubles lie as they would in `tensor_content`.
    if (elements.empty()) {
      elements = field.number <= TensorField::kDouble ? field.bytes : field.raw;
    } else {
      elements = {elements.data(), std::to_address(field.raw.end())};
    }
  }
  std::string text =
      std::format("{}[{}]", std::to_underlying(summary.type), Join(summary.shape, ","));
  for (std::size_t start = 0; start < elements.size(); start += kDigestBlockBytes) {
    text += Digest::Of(elements.substr(start, kDigestBlockBytes)).Hex();
  }
  summary.digest = Digest::Of(text).Hex();
  return summary;
}

std::string WeightTable::Encode() const {
  std::string out;
  if (checkpoint != Checkpoint::kNone) {
    wire::AppendVarintField(WeightTableField::kCheckpoint, std::to_underlying(checkpoint), out);
  }
  if (!unread.empty()) wire::AppendBytesField(WeightTableField::kUnread, unread, out);
  for (const auto& [key, tensor] : tensors) {
    wire::AppendBytesField(WeightTableField::kTensor, wire::MapEntry(key, EncodeSummary(tensor)),
                           out);
  }
  for (const auto& [name, digest] : assets) {
    wire::AppendBytesField(WeightTableField::kAsset, wire::MapEntry(name, digest), out);
  }
  return out;
}

WeightTable WeightTable::Decode(std::string_view bytes) {
  WeightTable table;
  for (const wire::Field& field : wire::Fields(bytes)) {
    if (field.number == WeightTableField::kCheckpoint) {
      table.checkpoint = static_cast<Checkpoint>(
          std::min<std::uint64_t>(field.varint, std::to_underlying(Checkpoint::kFileMissing)));
    } else if (field.number == WeightTableField::kUnread) {
      table.unread = field.bytes;
    } else if (field.number == WeightTableField::kTensor) {
      table.tensors.emplace_hint(table.tensors.end(), wire::BytesOf(field.bytes, wire::kMapKey),
                                 DecodeSummary(wire::BytesOf(field.bytes, wire::kMapValue)));
    } else {
      table.assets.emplace(wire::BytesOf(field.bytes, wire::kMapKey),
                           wire::BytesOf(field.bytes, wire::kMapValue));
    }
  }
  return table;
}

}  // namespace phasor::tf
