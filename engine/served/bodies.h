// Function bodies, each made concrete when first called and then shared by all its callers.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/lineage/alternatives.h"
#include "engine/lineage/body_ports.h"
#include "engine/tensorflow/instantiate.h"

namespace phasor::served {

struct Body {
  VertexId function;
  tf::Instance instance;
  /// The nodes that run though no result needs them.
  std::vector<tf::Instance::Source> effects;
  bool has_switch = false;
  /// See UnknownFunctionFields().
  std::string unknown_fields;
  /// See Alternatives::Of().
  std::optional<FunctionDigest> alternatives;
  /// Of one copy, in units of about a small node.
  std::uint64_t size = 0;
};

/// Valid until the graph is next changed.
class Bodies {
 public:
  Bodies(const Graph& graph, const Order& order)
      : graph_(graph), ports_(graph), alternatives_(graph, order) {}

  /// Null if the library lacks the function, or TensorFlow could not call it so.
  const Body* Open(const tf::FunctionRef& function);

 private:
  std::optional<Body> Make(VertexId function, std::span<const tf::Attr> attrs);

  const Graph& graph_;
  BodyPorts ports_;
  Alternatives alternatives_;
  std::map<std::pair<VertexId, std::string>, std::optional<Body>> opened_;
};

}  // namespace phasor::served
