// What running an op may do, looking into the functions that it calls.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/graph/state_writes.h"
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

bool IsIf(std::string_view op);
bool IsCase(std::string_view op);
/// True for the stateful ops whose running no other op can observe: checks, random numbers, and
/// reading a checkpoint.
bool LeavesStateAlone(std::string_view op);

/// Canonical FunctionDefs, by the function that each is to replace.
using FunctionTexts = std::map<VertexId, std::string>;

/// The graph's functions, each parsed when first needed.
class Library {
 public:
  explicit Library(const Graph& graph) : graph_(graph) {}

  /// Returns kNone unless the library defines the function.
  VertexId Find(std::string_view name) const;
  /// The FunctionDef, as last edited.
  std::string_view Text(VertexId function) const;
  /// Valid until the function is edited.
  const tf::Function& Parsed(VertexId function);
  /// For Draft::EditFunctions().
  void Edit(VertexId function, std::string text);
  bool IsEdited(VertexId function) const { return edited_.contains(function); }
  /// The OpDef of an op, or the signature of a function. Null for an unknown op.
  const tf::OpFacts* FactsOf(std::string_view op);
  /// The functions that these nodes run, at any depth.
  std::vector<const tf::Function*> CalledBy(std::span<const tf::Definition> nodes);

  /// A node has a side effect if it is stateful, takes a ref, or calls a function that has one.
  /// Unknown ops and missing functions are taken to write.
  Effect EffectOf(tf::Definition node, const tf::OpFacts* facts);
  /// True if each op that writes, be it the node's own or in its functions, passes `test`.
  bool WritesOnlyWith(tf::Definition node, bool (*test)(std::string_view op));

 private:
  void FindEffects();

  const Graph& graph_;
  std::map<VertexId, tf::Function> parsed_;
  std::map<VertexId, Effect> effects_;
  std::map<VertexId, std::string_view> edited_;
  /// Every version of an edited function, since the draft may hold views of any.
  std::deque<std::string> texts_;
};

}  // namespace phasor::rewrite
