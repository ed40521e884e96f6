#include "engine/phases/agenda.h"

namespace phasor {

void Agenda::Update() {
  if (const auto changed = feed_.Since(cursor_)) {
    for (const VertexId id : *changed) Classify(id);
  } else {
    lists_ = {};
    for (const VertexId id : graph_.All(VertexKind::kInitializer)) Classify(id);
    for (const VertexId id : graph_.All(VertexKind::kReplacement)) Classify(id);
  }
  cursor_ = feed_.Follow();
}

void Agenda::Classify(VertexId id) {
  if (!graph_.Exists(id)) return;
  const auto list_if = [&](List list, bool belongs) {
    if (belongs) {
      lists_[list].emplace(graph_[id].serial, id);
    } else {
      lists_[list].erase(graph_[id].serial);
    }
  };
  if (graph_.Kind(id) == VertexKind::kInitializer) {
    const Findings findings = readiness_.Of(id);
    list_if(kReadyInitializers, findings.ready());
    list_if(kBrokenInitializers, findings.has_error());
  } else if (graph_.Kind(id) == VertexKind::kReplacement) {
    const Findings needs = readiness_.OfNeeds(id);
    list_if(kJobs, !ledger_.IsReplaced(id) && needs.ready());
    list_if(kBrokenJobs, !ledger_.IsReplaced(id) && needs.has_error());
  }
}

}  // namespace phasor
