// Serializes nodes, and a GraphDef from them.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/byte_sink.h"
#include "engine/graph/graph.h"

namespace phasor {

/// Reuses its buffers from one node to the next.
class NodeWriter {
 public:
  explicit NodeWriter(const Graph& graph) : graph_(graph) {}

  /// The NodeDef, valid until the next call.
  std::string_view Write(VertexId node);
  /// Visits each node with its NodeDef, in order of definition.
  void WriteAll(const std::function<void(VertexId, std::string_view)>& visit);

 private:
  const Graph& graph_;
  std::string node_def_;
  std::string input_text_;
  std::vector<std::size_t> input_ends_;
  std::vector<std::string_view> inputs_;
};

/// Writes pieces of about a megabyte, each itself a GraphDef.
class GraphDefWriter {
 public:
  explicit GraphDefWriter(const ByteSink& sink) : sink_(sink) {}

  void AddNode(std::string_view node_def);
  /// `rest` is an Envelope's `graph_rest`.
  void Finish(std::span<const std::string_view> functions, std::string_view rest);

 private:
  const ByteSink& sink_;
  std::string piece_;
};

}  // namespace phasor
