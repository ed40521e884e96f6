// Questions about what a graph holds. String views are valid until the next batch.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/byte_sink.h"
#include "engine/engine.h"
#include "engine/graph/signature.h"

namespace phasor {

struct OpCount {
  std::string op;
  std::uint32_t nodes = 0;
};

struct Status {
  std::uint32_t nodes = 0;
  std::uint64_t edges = 0;
  std::uint32_t functions = 0;
  std::uint32_t loops = 0;
  std::uint32_t inputs = 0;
  std::uint32_t outputs = 0;
  std::uint32_t table_initializers = 0;
  std::uint32_t replacements = 0;
  /// How many replacements are not replaced.
  std::uint32_t pending = 0;
  /// False if the signature was derived from the file.
  bool signature_pinned = false;
  /// Of top-level nodes, commonest first.
  std::vector<OpCount> ops;
  /// The ops, in functions too, that neither TensorFlow nor the library defines, sorted.
  std::vector<std::string> unknown_ops;
  tf::Container container = tf::Container::kGraphDef;
  tf::EnvelopeSummary file;
};

Status GetStatus(Engine& engine);

/// The signature in force, tensors written `n:k`.
Signature GetSignature(const Engine& engine);

struct NodeDescription {
  /// Unique within the graph, rising in order of creation, and never reused.
  /// Those of nodes inside functions begin at 2^48, and hold only while the graph stays open.
  std::uint64_t id = 0;
  /// The serialized NodeDef.
  std::string node_def;
};

NodeDescription DescribeNode(Engine& engine, std::string_view node);

/// The nodes in the maintained topological order, which ignores back edges.
std::vector<std::string_view> GetOrder(const Engine& engine);

/// Writes the binary GraphDef, nodes in order of creation, in pieces of about a megabyte.
/// Each piece is itself a GraphDef, and the last holds all that is not a node.
void ExportGraphDef(const Engine& engine, const ByteSink& sink);

/// What surrounded the graph in its file; see tf::Wrap().
tf::Envelope GetEnvelope(const Engine& engine);

}  // namespace phasor
