#include "engine/tensorflow/object_graph.h"

#include <ranges>
#include <string>

#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/wire.h"

namespace phasor::tf {
namespace {

/// A checkpoint's keys write a slash in a name as `.S`, and a dot as `..`.
std::string UnescapeKeyPart(std::string_view part) {
  std::string name;
  for (std::size_t i = 0; i < part.size(); ++i) {
    const bool escaped = part[i] == '.' && i + 1 < part.size();
    if (escaped) ++i;
    name += escaped && part[i] == 'S' ? '/' : part[i];
  }
  return name;
}

// clang-format off
struct SavedAssetField { enum : std::uint32_t { kInObject = 5, kIndex = 1 }; };
/// Fields of a StructuredValue, and the one that holds it in a SavedConcreteFunction.
struct StructureField {
  enum : std::uint32_t {
    kOfArguments = 3, kInt = 12, kTensorSpec = 33, kTypeSpec = 34, kTuple = 52, kDictionary = 53,
    kItem = 1,
  };
};
struct TypeSpecField { enum : std::uint32_t { kClass = 1, kState = 2 }; };
struct TypeSpecClass { enum : std::uint64_t { kSparse = 1, kRagged = 3 }; };
// clang-format on

std::vector<std::string_view> TupleItems(std::string_view value) {
  return wire::AllBytes(wire::BytesOf(value, StructureField::kTuple), StructureField::kItem);
}

/// Zero for a value that is no dense, sparse or ragged tensor.
std::uint64_t CountTensors(std::string_view value) {
  if (wire::FindBytes(value, StructureField::kTensorSpec)) return 1;
  const std::string_view spec = wire::BytesOf(value, StructureField::kTypeSpec);
  const auto kind = wire::FindVarint(spec, TypeSpecField::kClass);
  if (kind == TypeSpecClass::kSparse) return 3;
  // Its state is the shape, the type, the ragged rank and the type of the row splits.
  const auto state = TupleItems(wire::BytesOf(spec, TypeSpecField::kState));
  if (kind != TypeSpecClass::kRagged || state.size() < 3) return 0;
  return 1 +
         protozero::decode_zigzag64(wire::FindVarint(state[2], StructureField::kInt).value_or(0));
}

}  // namespace

ObjectGraph::ObjectGraph(std::string_view meta_graph) {
  const std::string_view graph = wire::BytesOf(meta_graph, MetaGraphField::kObjects);
  objects_ = wire::AllBytes(graph, ObjectGraphField::kObject);
  for (Id id = 0; id < size(); ++id) {
    for (const Child& child : Children(id)) children_[{id, child.name}] = child.id;
  }
  for (const std::string_view entry : wire::AllBytes(graph, ObjectGraphField::kTrace)) {
    traces_[wire::BytesOf(entry, wire::kMapKey)] = wire::BytesOf(entry, wire::kMapValue);
  }
}

std::vector<ObjectGraph::Child> ObjectGraph::Children(Id id) const {
  std::vector<Child> children;
  for (const std::string_view child : wire::AllBytes((*this)[id], ObjectField::kChild)) {
    children.push_back({wire::BytesOf(child, ObjectReferenceField::kName),
                        wire::FindVarint(child, ObjectReferenceField::kId).value_or(0)});
  }
  return children;
}

std::optional<ObjectGraph::Id> ObjectGraph::Find(Id parent, std::string_view name) const {
  const auto found = children_.find({parent, name});
  return found == children_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<ObjectGraph::Id> ObjectGraph::OwnerOf(std::string_view checkpoint_key) const {
  Id id = 0;
  for (const auto part : std::views::split(checkpoint_key, '/')) {
    if (std::string_view(part) == ".ATTRIBUTES") return id;
    const std::optional<Id> child = Find(id, UnescapeKeyPart(std::string_view(part)));
    if (!child) break;
    id = *child;
  }
  return std::nullopt;
}

std::optional<std::string_view> ObjectGraph::ConstantNode(Id id) const {
  return wire::FindBytes((*this)[id], ObjectField::kConstant).transform([](std::string_view of) {
    return wire::BytesOf(of, ObjectKindField::kName);
  });
}

std::string_view ObjectGraph::FunctionOf(Id id) const {
  const std::vector<std::string_view> traces = TracesOf(id);
  return traces.empty() ? "" : traces.front();
}

std::vector<std::string_view> ObjectGraph::TracesOf(Id id) const {
  const std::string_view function = wire::FindBytes((*this)[id], ObjectField::kFunction)
                                        .value_or(wire::BytesOf((*this)[id], ObjectField::kTrace));
  return wire::AllBytes(function, ObjectKindField::kName);
}

std::optional<std::uint64_t> ObjectGraph::AssetIndex(Id id) const {
  return wire::FindBytes((*this)[id], SavedAssetField::kInObject).transform([](auto asset) {
    return wire::FindVarint(asset, SavedAssetField::kIndex).value_or(0);
  });
}

std::map<std::string_view, std::uint64_t> ObjectGraph::DictionaryArgument(
    std::string_view function) const {
  // The positional arguments, then the keyword ones.
  const auto both = TupleItems(wire::BytesOf(Trace(function), StructureField::kOfArguments));
  const auto positional = TupleItems(both.empty() ? "" : both.front());
  if (positional.empty()) return {};
  std::map<std::string_view, std::uint64_t> counts;
  for (const std::string_view entry : wire::AllBytes(
           wire::BytesOf(positional.front(), StructureField::kDictionary), StructureField::kItem)) {
    const std::uint64_t count = CountTensors(wire::BytesOf(entry, wire::kMapValue));
    if (count == 0) return {};
    counts[wire::BytesOf(entry, wire::kMapKey)] = count;
  }
  return counts;
}

std::string_view ObjectGraph::Trace(std::string_view function) const {
  const auto found = traces_.find(function);
  return found == traces_.end() ? "" : found->second;
}

std::vector<ObjectGraph::Id> ObjectGraph::Captures(std::string_view function) const {
  std::vector<Id> captures;
  wire::ForEachPacked(wire::BytesOf(Trace(function), TraceField::kCaptures),
                      [&](Id id) { captures.push_back(id); });
  return captures;
}

}  // namespace phasor::tf
