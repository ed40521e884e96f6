// The Graph interface of protocol/graph.capnp. Each group of methods has a file in graph/.
#pragma once

#include <utility>

#include "daemon/rpc/graph_access.h"
#include "protocol/graph.capnp.h"

namespace phasor {

class GraphService final : public rpc::Graph::Server {
 public:
  explicit GraphService(GraphAccess graph) : graph_(std::move(graph)) {}

  const GraphAccess& access() const { return graph_; }

 private:
  // The build declares every method of the schema, so one without a definition fails to link.
#include "protocol/graph_methods.inc"

  GraphAccess graph_;
};

}  // namespace phasor
