// Frees the kept part of a graph from the side effects that cannot affect it.
//
// TensorFlow's automatic control edges tie each result of a function to every side effect in it,
// and a saver or an init op ties together every resource of a model. `prune` follows all edges, so
// those that lead from what does not matter must go first.
#pragma once

#include <vector>

#include "engine/rewrite/draft.h"

namespace phasor::rewrite {

struct EffectRoots {
  /// These keep all that they wait for.
  std::vector<VertexId> whole;
  /// These keep every side effect that they wait for, but no values that they only wait for.
  std::vector<VertexId> served;
  /// These keep what can affect their values, and the writes that the file's author tied them to.
  std::vector<VertexId> values;
  /// These keep only the writes to resources that something needs.
  std::vector<VertexId> loaders;
  /// As `loaders`, but they are not needed themselves.
  std::vector<VertexId> optional_loaders;
};

/// Returns, by node, whether it is needed. Afterwards no needed node has an input that is not. A
/// check stays if all that it reads can be had without another input or weight.
std::vector<bool> DropUnneededEffects(Draft& draft, const EffectRoots& roots);

}  // namespace phasor::rewrite
