// TensorFlow's ToGraphDef: the graph with its nodes numbered, and listed after their inputs.
#pragma once

#include "engine/questions/describe.h"

namespace phasor {

/// As ExportGraphDef(). Node 7 is named `n7`, or if `pretty` after its op: `AddN7`.
///
/// It departs from TensorFlow only where that breaks the graph. It keeps the library and the nodes
/// that reach no sink, renames colocation targets along with their nodes, and tells apart pretty
/// names that would be equal.
void ExportCanonical(const Engine& engine, bool pretty, const ByteSink& sink);

}  // namespace phasor
