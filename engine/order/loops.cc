#include "engine/order/loops.h"

#include "engine/base/wording.h"
#include "engine/graph/names.h"

namespace phasor {
namespace {

/// Vertex `i` of `local` stands for `members[i % members.size()]`.
std::string DescribeCycle(const Graph& graph, std::span<const VertexId> members,
                          const LocalGraph& local, std::uint32_t start) {
  std::vector<std::string> names;
  for (const std::uint32_t number : local.CycleThrough(start)) {
    const std::string_view name = graph.Name(NodeOf(graph, members[number % members.size()]));
    if (names.empty() || names.back() != name) names.emplace_back(name);
  }
  if (names.size() == 1) names.push_back(names.front());
  return JoinPath(names);
}

// A walk stops at a replacement's tensor and goes on from its needs. It stops at an input too,
// unless it began at an initializer, so each member is two vertices here: one for each sort of
// walk.
void CheckReplacements(const Graph& graph, std::span<const VertexId> members,
                       const Numbering& numbering) {
  const std::uint32_t size = members.size();
  LocalGraph walks;
  for (const bool from_initializer : {false, true}) {
    for (const VertexId member : members) {
      const VertexKind kind = graph.Kind(member);
      const bool initializing = kind == VertexKind::kInitializer ||
                                (from_initializer && kind != VertexKind::kReplacement);
      const bool stops =
          kind == VertexKind::kReplacement || (kind == VertexKind::kFeed && !initializing);
      walks.AddVertex();
      for (const Edge& edge : graph.Edges(member)) {
        const std::uint32_t parent = numbering[edge.parent];
        if (parent == kNoParent || !edge.IsDependency()) continue;
        if (edge.kind == EdgeKind::kOwner && stops) continue;
        walks.AddParent(initializing ? parent + size : parent);
      }
    }
  }
  walks.ForEachComponent([&](std::span<const std::uint32_t> component, bool cyclic) {
    for (const std::uint32_t number : component) {
      const VertexId member = members[number % size];
      if (!cyclic || graph.Kind(member) != VertexKind::kReplacement) continue;
      Refuse(ErrorKind::kCycle,
             "the replacement '{}' needs itself, through the cycle {}; its analyzer could never "
             "run, so change its needs or remove one of these edges",
             NameOf(graph, member), DescribeCycle(graph, members, walks, number));
    }
  });
}

}  // namespace

Numbering::Numbering(std::span<const VertexId> members) : members_(members) {
  numbers_.reserve(members.size());
  for (std::uint32_t i = 0; i < members.size(); ++i) numbers_.emplace(members[i], i);
}

std::vector<VertexId> Numbering::Vertices(std::span<const std::uint32_t> numbers) const {
  std::vector<VertexId> vertices;
  vertices.reserve(numbers.size());
  for (const std::uint32_t number : numbers) vertices.push_back(members_[number]);
  return vertices;
}

bool ClosesLoops(const Graph& graph, const Edge& edge) {
  switch (graph.Kind(edge.reader)) {
    case VertexKind::kFunction:
      return true;
    case VertexKind::kReplacement:
    case VertexKind::kTable:
      return edge.kind != EdgeKind::kOwner;
    default:
      return graph.IsBackEdge(edge);
  }
}

std::vector<VertexId> SortLoop(const Graph& graph, std::span<const VertexId> members) {
  const Numbering numbering(members);
  const LocalGraph forward =
      numbering.Induce(graph, [&](const Edge& edge) { return !ClosesLoops(graph, edge); });
  std::vector<VertexId> sorted;
  sorted.reserve(members.size());
  forward.ForEachComponent([&](std::span<const std::uint32_t> component, bool cyclic) {
    if (cyclic) {
      Refuse(ErrorKind::kCycle,
             "the edges {} form a cycle; remove one of them (only an edge from a NextIteration to "
             "a Merge may close a loop)",
             DescribeCycle(graph, members, forward, component.front()));
    }
    sorted.push_back(members[component.front()]);
  });
  const auto is_replacement = [&](VertexId id) {
    return graph.Kind(id) == VertexKind::kReplacement;
  };
  if (std::ranges::any_of(members, is_replacement)) CheckReplacements(graph, members, numbering);
  return sorted;
}

}  // namespace phasor
