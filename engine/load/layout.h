// Where the nodes of a new graph are to lie in memory.
//
// Slots are given out as nodes are put, and a pass over the graph is several times quicker when
// nodes lie near their inputs. Most files are written in such an order; the others are put in one.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "engine/memo/analysis.h"

namespace phasor {

/// Returns the indexes of `node_defs` in the order in which to put them, or an empty list to keep
/// the file's order. Throws a Refusal if a node is malformed.
std::vector<std::uint32_t> PlanLayout(std::span<const std::string_view> node_defs,
                                      const Meter& meter);

}  // namespace phasor
