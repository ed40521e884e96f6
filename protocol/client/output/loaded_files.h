// Checks that the files in a folder are those that a named graph was loaded with. Such a graph has
// no path to copy them from, but it knows their digests.
#pragma once

#include <filesystem>

#include "protocol/client/client.h"

namespace phasor::client {

// `model` is what an export of the graph says of itself. These refuse as `bad-file`, and also throw
// filesystem_error.

void RefuseOtherWeights(const Graph& graph, const json::object& model,
                        const std::filesystem::path& folder, const Progress& progress);
void RefuseOtherAssets(const json::object& model, const std::filesystem::path& folder,
                       const Progress& progress);

}  // namespace phasor::client
