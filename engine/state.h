// Everything that an Engine holds. Only the engine's own folders include this.
#pragma once

#include <memory>
#include <vector>

#include "engine/edit/signature_editor.h"
#include "engine/lineage/fingerprints.h"
#include "engine/phases/agenda.h"
#include "engine/phases/readiness.h"

namespace phasor {

struct EngineState {
  EngineState();

  /// Tells every analysis of the graph's changes.
  void Invalidate();

  /// One of the analyses that MakeAnalyses() lists.
  template <typename Kind>
  Kind& Get() {
    for (const std::unique_ptr<Analysis>& analysis : listed) {
      Analysis& candidate = *analysis;
      if (typeid(candidate) == typeid(Kind)) return static_cast<Kind&>(candidate);
    }
    throw std::logic_error("the analysis is not listed in MakeAnalyses()");
  }

  AnalysisContext context() { return {graph, order, meter}; }

  Journal journal;
  Meter meter;
  Graph graph{journal};
  Order order{graph, journal};
  NodeEditor nodes{graph};
  SignatureEditor signature{graph, nodes, journal};

  ChangeFeed feed;
  Ledger ledger{graph, journal, feed};
  Fingerprints fingerprints{context(), ledger};
  Readiness readiness{context(), ledger, feed};
  Agenda agenda{graph, ledger, readiness, feed};
  std::vector<std::unique_ptr<Analysis>> listed;
  /// The ledger, fingerprints and readiness, then those listed.
  std::vector<Analysis*> analyses;
};

/// The analyses that only questions use. Each costs nothing until it is first asked.
std::vector<std::unique_ptr<Analysis>> MakeAnalyses(EngineState& state);

}  // namespace phasor
