// The lazy memo from which a picture of phases takes its arrows.
#pragma once

#include "engine/lineage/reach.h"
#include "engine/phases/readiness.h"

namespace phasor {

/// The inputs and replacements at which a target's walk stops. It does not go through a NoOp, by
/// which a TF2 trace ties every output to every table lookup.
class Frontier : public Reach {
 public:
  Frontier(AnalysisContext context, const Readiness& readiness)
      : Reach(context, {"memo/frontier", 2}), readiness_(readiness) {}

 private:
  bool Counts(VertexId id) const override {
    return graph_.Kind(id) == VertexKind::kInput || graph_.Kind(id) == VertexKind::kReplacement;
  }
  bool Reads(const Edge& edge) const override {
    if (edge.kind == EdgeKind::kControl && graph_.Definition(edge.reader).op == "NoOp") {
      return false;
    }
    return edge.kind == EdgeKind::kRole || readiness_.Step(edge, WalkKind::kTarget).has_value();
  }

  const Readiness& readiness_;
};

}  // namespace phasor
