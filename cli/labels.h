// Shows replacements by the features that they belong to.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "cli/context.h"

namespace phasor::cli {

/// Each target's label, such as "age: variance", or the target itself if it has none.
std::vector<Text> Labels(const client::Graph& graph, std::span<const std::string_view> targets);

/// As Labels(), with the tensor after each label, for lists from which people copy a target.
std::vector<Text> LabelsWithTensors(const client::Graph& graph,
                                    std::span<const std::string_view> targets);

}  // namespace phasor::cli
