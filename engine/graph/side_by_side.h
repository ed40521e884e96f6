// Work that is done once for each of two graphs, as in a diff.
#pragma once

#include <functional>

#include "engine/graph/graph.h"

namespace phasor {

/// Runs both jobs: on two threads if the graphs are distinct and not small. Each job may use only
/// its own graph's engine. If both throw, the first one's exception is passed on.
void RunSideBySide(const Graph& first, const Graph& second, const std::function<void()>& first_job,
                   const std::function<void()>& second_job);

}  // namespace phasor
