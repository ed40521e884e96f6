#include "engine/lineage/gradient_table.h"

#include <algorithm>

#include "engine/base/walk.h"
#include "engine/lineage/fingerprints.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/function_def.h"
#include "engine/tensorflow/wire.h"

namespace phasor {
namespace {

bool TakesGradient(tf::Definition node) { return node.op == "SymbolicGradient"; }

}  // namespace

GradientTable::GradientTable(const Graph& graph, Fingerprints& fingerprints) : graph_(graph) {
  namespace wire = tf::wire;
  const std::string graph_rest = graph.envelope().graph_rest;
  const std::string_view library = wire::BytesOf(graph_rest, tf::GraphField::kLibrary);
  for (const std::string_view entry : wire::AllBytes(library, tf::LibraryField::kGradient)) {
    Hasher hasher("gradient");
    const auto add = [&](std::uint32_t field) {
      const std::string_view name = wire::BytesOf(entry, field);
      const VertexId function = graph.Find(VertexKind::kFunction, name);
      const bool defined = graph[function].defined();
      defined ? hasher.Add(fingerprints.Get(function).fingerprint) : hasher.Text(name);
      return defined ? function : VertexId::kNone;
    };
    const VertexId forward = add(tf::GradientField::kFunction);
    const Gradient gradient = {add(tf::GradientField::kGradient), hasher.Finish()};
    forward == VertexId::kNone ? of_ops_.push_back(gradient)
                               : void(by_function_[forward] = gradient);
  }
  if (empty()) return;
  for (const VertexId function : graph.All(VertexKind::kFunction)) {
    if (std::ranges::any_of(tf::ParseFunction(graph.Text(function)).nodes, TakesGradient,
                            &tf::BodyNode::definition)) {
      differentiating_.insert(function);
    }
  }
}

Digest GradientTable::UsedBy(VertexId node) const {
  if (empty()) return {};
  bool differentiates = TakesGradient(graph_.Definition(node));
  std::vector<Digest> used;
  SparseWalk<VertexId> walk;
  walk.AddOnce(node);
  const auto use = [&](const Gradient& gradient) {
    used.push_back(gradient.digest);
    walk.AddOnce(gradient.function);
  };
  std::ranges::for_each(of_ops_, use);
  walk.Run([&](VertexId id) {
    differentiates |= differentiating_.contains(id);
    if (const auto entry = by_function_.find(id); entry != by_function_.end()) use(entry->second);
    for (const Edge& edge : graph_.Edges(id)) {
      if (edge.IsFunction()) walk.AddOnce(edge.source);
    }
  });
  if (!differentiates || used.empty()) return {};
  std::ranges::sort(used);
  return Digest::Of(BytesOfAll<Digest>(used));
}

}  // namespace phasor
