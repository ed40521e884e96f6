// What running an op may do, looking into the functions that it calls.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/tensorflow/function_def.h"

namespace phasor::rewrite {

/// In rising order of how much care a node needs.
enum class Effect : std::uint8_t {
  kNone,
  /// It is stateful, but only makes a handle or looks at state.
  kReads,
  /// It may change something, so that it matters whether and when it runs.
  kWrites,
};

/// The graph's functions, each parsed when first needed.
class Library {
 public:
  explicit Library(const Graph& graph) : graph_(graph) {}

  /// Returns kNone unless the library defines the function.
  VertexId Find(std::string_view name) const;
  const tf::Function& Parsed(VertexId function);
  /// The OpDef of an op, or the signature of a function. Null for an unknown op.
  const tf::OpFacts* FactsOf(std::string_view op);
  /// The functions that these nodes run, at any depth.
  std::vector<const tf::Function*> CalledBy(std::span<const tf::Definition> nodes);

  /// A node has a side effect if it is stateful, takes a ref, or calls a function that has one.
  /// Unknown ops and missing functions are taken to write.
  Effect EffectOf(tf::Definition node, const tf::OpFacts* facts);

 private:
  void FindEffects();

  const Graph& graph_;
  std::map<VertexId, tf::Function> parsed_;
  std::map<VertexId, Effect> effects_;
};

}  // namespace phasor::rewrite
