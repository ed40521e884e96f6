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
  const std::string_view function = wire::FindBytes((*this)[id], ObjectField::kFunction)
                                        .value_or(wire::BytesOf((*this)[id], ObjectField::kTrace));
  return wire::BytesOf(function, ObjectKindField::kName);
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
