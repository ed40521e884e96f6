// Writes a file named saved_model.pb or saved_model.pbtxt, which makes its folder a model.
#pragma once

#include <filesystem>

#include "protocol/client/client.h"

namespace phasor::client {

/// Exports `graph` to `path` with the parameters `params`, so that the folder loads: it copies the
/// variables and assets that the model needs from `in`, and deletes an old fingerprint.pb. `in` is
/// the path that the graph was read from, or empty. Refuses, and changes nothing, if a needed file
/// is missing or one in the folder does not fit. Throws filesystem_error too.
json::object WriteSavedModelFile(Graph& graph, json::object params,
                                 const std::filesystem::path& path, const std::filesystem::path& in,
                                 const Progress& progress);

}  // namespace phasor::client
