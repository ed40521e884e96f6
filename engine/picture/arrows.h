// The arrows of a picture whose boxes stand for groups of nodes.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>

#include "engine/picture/picture.h"
#include "engine/picture/tensors.h"

namespace phasor::picture {

/// In place of a box: the node lies outside the picture.
inline constexpr std::uint32_t kNoBox = ~0U;

/// An edge, from the tensor that it carries to one input of a node or signature entry.
struct Flow {
  static Flow Of(const Graph& graph, const Edge& edge) {
    const Line data = graph.IsBackEdge(edge) ? Line::kBack : Line::kData;
    return {edge.endpoint(), edge.reader, graph.SlotOf(edge),
            edge.port == kControlPort ? Line::kControl : data};
  }

  Endpoint tensor;
  VertexId reader = VertexId::kNone;
  std::uint32_t slot = 0;
  Line line = Line::kData;
};

/// Notes the edge's port numbers on its arrow, at each end that is one node with several ports.
void NotePorts(const Graph& graph, const Flow& flow, const Picture& picture, Arrow& arrow);

class Arrows {
 public:
  /// The picture must have all of its own boxes already.
  Arrows(const TensorTypes& types, Picture& picture) : types_(types), picture_(picture) {}

  /// Adds an edge. An end that is kNoBox gets a box for the tensor that enters the picture, or for
  /// the reader that it leaves to.
  void Join(std::uint32_t from, std::uint32_t to, const Flow& flow);

  /// Keeps the `most` arrows that have the most edges.
  void Finish(std::size_t most);

 private:
  /// The boxes on one side of the picture. Past the first few, all share one.
  struct Ends {
    Role role;
    boost::unordered_flat_map<std::pair<VertexId, std::int32_t>, std::uint32_t> boxes;
    std::uint32_t shared = kNoBox;
  };

  std::uint32_t EndFor(Ends& ends, Endpoint end, Endpoint tensor);

  const TensorTypes& types_;
  Picture& picture_;
  Ends entering_ = {Role::kEntering};
  Ends leaving_ = {Role::kLeaving};
  boost::unordered_flat_map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> places_;
};

}  // namespace phasor::picture
