#include "protocol/client/checkpoint/freeze.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "protocol/client/checkpoint/fields.h"
#include "protocol/common.capnp.h"
#include "text/format.h"
#include "text/tensor_fields.h"

namespace phasor::client {
namespace {

// The fields of an entry of any protobuf map.
constexpr std::uint32_t kMapKey = 1;
constexpr std::uint32_t kMapValue = 2;

/// Strings and thin slices come a few bytes at a time, and the sink may write each piece.
constexpr std::size_t kLeastPieceBytes = 64 << 10;
constexpr std::size_t kWeightsNamed = 5;

/// A node of the frozen graph, without the tensor's elements, which are its last bytes.
struct FrozenNode {
  std::string_view name;
  /// What it replaces in the GraphDef.
  std::string_view field;
  std::string head;
  const CheckpointEntry* entry;
  Box box;
  std::uint64_t tail_size = 0;
};

FrozenNode PlanNode(const ProtoField& field, const FrozenValue& value, const Checkpoint& from) {
  const CheckpointEntry& entry = from.At(value.key);
  std::optional<Box> box = ParseBox(value.slice, entry.shape);
  bool same_type = true;
  std::string others;
  ForEachField(field.bytes, [&](const ProtoField& each) {
    const std::string_view attr =
        each.number == tf::NodeField::kAttr ? FindField(each.bytes, kMapKey).bytes : "";
    if (attr == "dtype") {
      const ProtoField type =
          FindField(FindField(each.bytes, kMapValue).bytes, tf::AttrValueField::kType);
      same_type = std::cmp_equal(type.value, entry.type);
    }
    if (attr != "value") others += each.raw;
  });
  if (!box || !same_type) {
    Fail(kBadFile,
         "the entry '{}' of '{}' has another {} than the variable '{}'; save the model again",
         value.key, from.IndexPath().native(), same_type ? "shape" : "type", value.node);
  }

  FrozenNode node = {value.node, field.raw, {}, &entry, std::move(*box)};
  if (entry.element_size > 0) {
    node.tail_size = CountElements(node.box) * entry.element_size;
    node.head = FieldHead(tf::TensorField::kContent, node.tail_size);
  } else {
    ValueReader(from).Read(entry, node.box,
                           [&](std::string_view piece) { node.tail_size += piece.size(); });
  }
  // Builds the messages from the innermost out. Each has the one before as its last field.
  const auto wrap = [&node](std::uint32_t number, const std::string& first_fields) {
    node.head = FieldHead(number, first_fields.size() + node.head.size() + node.tail_size) +
                first_fields + node.head;
  };
  std::string shape;
  for (const Extent& extent : node.box) {
    shape += BytesField(tf::ShapeField::kDim, NumberField(tf::DimField::kSize, extent.length));
  }
  wrap(tf::AttrValueField::kTensor, NumberField(tf::TensorField::kType, entry.type) +
                                        BytesField(tf::TensorField::kShape, shape));
  wrap(kMapValue, "");
  wrap(tf::NodeField::kAttr, BytesField(kMapKey, "value"));
  wrap(tf::GraphField::kNode, others);
  return node;
}

[[noreturn]] void RefuseTooLarge(std::vector<FrozenNode>& nodes, std::uint64_t total) {
  std::ranges::stable_sort(nodes, std::greater(), &FrozenNode::tail_size);
  std::vector<std::string> largest;
  for (const FrozenNode& node : nodes | std::views::take(kWeightsNamed)) {
    largest.push_back(std::format("'{}' ({} bytes)", node.name, node.tail_size));
  }
  Fail(kTooLarge,
       "the frozen graph would have {} bytes, and a GraphDef can have 2 GiB; its largest weights "
       "are {}; cut them off with --keep or --cut, or write a SavedModel with --serving",
       total, Join(largest, ", "));
}

}  // namespace

std::uint64_t WriteFrozenGraph(std::string_view graph_def, std::span<const FrozenValue> values,
                               const Checkpoint& from, const ValueSink& sink,
                               const Progress& progress) {
  std::map<std::string_view, const FrozenValue*> by_node;
  for (const FrozenValue& value : values) by_node[value.node] = &value;
  std::vector<FrozenNode> nodes;
  std::uint64_t total = graph_def.size();
  ForEachField(graph_def, [&](const ProtoField& field) {
    if (field.number != tf::GraphField::kNode) return;
    const auto found = by_node.extract(FindField(field.bytes, tf::NodeField::kName).bytes);
    if (found.empty()) return;
    const FrozenNode& node = nodes.emplace_back(PlanNode(field, *found.mapped(), from));
    total += node.head.size() + node.tail_size - field.raw.size();
  });
  if (!by_node.empty()) {
    throw std::logic_error(std::format("the graph to freeze lacks '{}'", by_node.begin()->first));
  }
  if (total > rpc::MAX_FILE_BYTES) RefuseTooLarge(nodes, total);

  std::string pending;
  std::uint64_t done = 0;
  const ValueSink write = [&](std::string_view piece) {
    done += piece.size();
    if (pending.size() + piece.size() < kLeastPieceBytes) return void(pending += piece);
    if (!pending.empty()) sink(std::exchange(pending, {}));
    sink(piece);
    if (progress) progress("Freezing", done, total);
  };
  ValueReader reader(from);
  const char* copied = graph_def.data();
  for (const FrozenNode& node : nodes) {
    write({copied, node.field.data()});
    write(node.head);
    reader.Read(*node.entry, node.box, write);
    copied = std::to_address(node.field.end());
  }
  write({copied, std::to_address(graph_def.end())});
  if (!pending.empty()) sink(pending);
  return total;
}

}  // namespace phasor::client
