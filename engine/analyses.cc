#include "engine/deadness/deadness.h"
#include "engine/lineage/frontier.h"
#include "engine/lineage/precise/precise_inputs.h"
#include "engine/lineage/reach.h"
#include "engine/lineage/tft/tft_keys.h"
#include "engine/state.h"
#include "engine/structure/traversals.h"

namespace phasor {

std::vector<std::unique_ptr<Analysis>> MakeAnalyses(EngineState& state) {
  std::vector<std::unique_ptr<Analysis>> analyses;
  analyses.push_back(std::make_unique<NeededInputs>(state.context()));
  analyses.push_back(std::make_unique<Sources>(state.context()));
  analyses.push_back(std::make_unique<DataSources>(state.context()));
  analyses.push_back(std::make_unique<PreciseInputs>(state.context()));
  analyses.push_back(std::make_unique<TftKeys>(state.context()));
  analyses.push_back(std::make_unique<Traversals>(state.context()));
  analyses.push_back(std::make_unique<deadness::Deadness>(state.context()));
  analyses.push_back(std::make_unique<Frontier>(state.context(), state.readiness));
  return analyses;
}

}  // namespace phasor
