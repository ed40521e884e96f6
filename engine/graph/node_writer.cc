#include "engine/graph/node_writer.h"

#include <protozero/pbf_writer.hpp>

#include "engine/graph/names.h"
#include "engine/graph/scan.h"
#include "engine/tensorflow/fields.h"

namespace phasor {
namespace {

constexpr std::size_t kPieceBytes = 1 << 20;

/// Following the list through the vertices would miss the cache at each step of a shuffled file.
std::vector<VertexId> ListNodes(const Graph& graph) {
  std::vector<VertexId> next;
  next.reserve(graph.capacity());
  for (std::uint32_t i = 0; i < graph.capacity(); ++i) next.push_back(graph[VertexId{i}].next);
  std::vector<VertexId> nodes;
  nodes.reserve(graph.Count(VertexKind::kNode));
  for (VertexId id = *graph.All(VertexKind::kNode); id != VertexId::kNone;
       id = next[static_cast<std::size_t>(id)]) {
    nodes.push_back(id);
  }
  return nodes;
}

}  // namespace

std::string_view NodeWriter::Write(VertexId node) {
  input_text_.clear();
  input_ends_.clear();
  for (const Edge& input : graph_.Inputs(node)) {
    AppendInput(graph_, input, input_text_);
    input_ends_.push_back(input_text_.size());
  }
  inputs_.clear();
  std::size_t start = 0;
  for (const std::size_t end : input_ends_) {
    inputs_.emplace_back(input_text_.data() + start, end - start);
    start = end;
  }
  node_def_.clear();
  tf::JoinNode(graph_.Name(node), graph_.Definition(node), inputs_, node_def_);
  return node_def_;
}

void NodeWriter::WriteAll(const std::function<void(VertexId, std::string_view)>& visit) {
  const std::vector<VertexId> nodes = ListNodes(graph_);
  // Files in a scattered order are written from all over memory.
  constexpr std::size_t kAhead = 4;
  std::size_t next = 0;
  ForEachOf(graph_, nodes, [&](VertexId node) {
    if (++next + 2 * kAhead < nodes.size()) {
      const VertexId far = nodes[next + 2 * kAhead];
      for (const Edge& input : graph_.Edges(far)) graph_.Prefetch(input.source);
      PrefetchStart(std::span(graph_.Definition(far).details));
      for (const Edge& input : graph_.Edges(nodes[next + kAhead])) {
        PrefetchLine(graph_.Name(input.source).data());
      }
    }
    visit(node, Write(node));
  });
}

void GraphDefWriter::AddNode(std::string_view node_def) {
  protozero::pbf_writer(piece_).add_bytes(tf::GraphField::kNode, node_def.data(), node_def.size());
  if (piece_.size() < kPieceBytes) return;
  sink_(piece_);
  piece_.clear();
}

void GraphDefWriter::Finish(std::span<const std::string_view> functions, std::string_view rest) {
  if (!piece_.empty()) sink_(piece_);
  piece_.clear();
  if (!functions.empty()) {
    protozero::pbf_writer graph(piece_);
    protozero::pbf_writer library(graph, tf::GraphField::kLibrary);
    for (const std::string_view function : functions) {
      library.add_bytes(tf::LibraryField::kFunction, function.data(), function.size());
    }
  }
  sink_(piece_.append(rest));
}

}  // namespace phasor
