// One entry point's nodes as a plain list, with calls opened.
//
// A call's arguments and results become direct edges. Its node stays only where something waits
// for it, as a NoOp that waits for the body's side effects. The bodies of If, Case, While and other
// ops that take functions lie beside their node, and read its inputs. A loop's variables go round
// through a Merge and a NextIteration, as in a v1 loop.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <string>
#include <vector>

#include "engine/graph/graph.h"

namespace phasor::served {

inline constexpr std::uint32_t kNoNode = std::numeric_limits<std::uint32_t>::max();

struct FlatTensor {
  std::uint32_t node = kNoNode;
  std::int32_t port = 0;
};

struct FlatNode {
  /// In its own graph or body.
  std::string own_name;
  /// A view, valid as long as the Bodies that it came from.
  tf::Definition definition;
  /// Data inputs, then control inputs.
  std::vector<FlatTensor> inputs;
  std::uint32_t frame = 0;
  /// The top-level node that it is, if any.
  VertexId origin = VertexId::kNone;
  /// No op of the model: it only joins a body to its caller.
  bool wiring = false;
  /// The nodes of the functions that it names are in the list.
  bool opened = false;
  /// It lies in a function that fills a table.
  bool initializes = false;
  /// For wiring that carries values, the node whose functions it joins.
  std::uint32_t owner = kNoNode;

  // NameNodes() sets these for the nodes that are needed.
  /// Unique, and no top-level node's but its own.
  std::string name;
  /// Its own name, under the name scopes of the calls around it.
  std::string scoped_name;
};

/// One opening of a function. Frame 0 is the top level.
struct Frame {
  std::uint32_t caller = kNoNode;
  /// The attribute that names the function, such as `then_branch`. Empty for a plain call.
  std::string attr;
};

struct FlatPort {
  std::string name;
  std::vector<FlatTensor> tensors;
};

struct FlatReplacement {
  VertexId id;
  FlatTensor tensor;
  std::vector<FlatTensor> needs;
};

struct FlatGraph {
  /// A caller comes before the nodes of its frames.
  std::deque<FlatNode> nodes;
  std::vector<Frame> frames = {{}};
  /// Those of `nodes` that are part of the graph, in rising order.
  std::vector<std::uint32_t> needed;

  std::vector<FlatPort> inputs;
  std::vector<FlatPort> outputs;
  std::vector<FlatReplacement> replacements;
  std::vector<FlatTensor> initializers;
  /// The top-level nodes that were opened, each with those of its results that are needed.
  std::vector<std::pair<VertexId, std::vector<FlatTensor>>> results;
  /// Backs the definitions that were made up.
  std::deque<std::string> texts;

  /// The top-level node, then the node in each function on the way down, by their own names.
  std::vector<std::string> PathOf(std::uint32_t node) const;
  /// True if it lies under a node that is not a plain call.
  bool IsInBody(std::uint32_t node) const;
};

/// A node has its own name unless another would have it too. Then its call's name goes in front,
/// and if that does not suffice, those of all the calls around it.
void NameNodes(const Graph& graph, FlatGraph& flat);

}  // namespace phasor::served
