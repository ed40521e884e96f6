// A graph as a file: an export in any format, a picture, or a backup.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "protocol/client/client.h"

namespace phasor::client {

/// The flags of `phasor export`.
struct ExportOptions {
  /// pb, pbtxt, json, listing, dot or svg. Empty: what the file's ending names.
  std::string format;
  /// graph, meta-graph or saved-model. Empty: what the file's name suggests.
  std::string container;
  bool bound = false;
  bool canonical = false;
  bool pretty = false;

  // These choose what a picture shows.
  std::vector<std::string> around;
  std::optional<double> depth;
  std::optional<std::string> why;
  std::optional<std::string> scope;

  bool AsksForPicture() const { return !around.empty() || depth || why || scope; }
};

// Each answer has the file's size as `bytes`. A saved file appears whole or not at all.

/// `options` must name a format.
json::object Export(Graph& graph, const ExportOptions& options, const ByteSink& sink);
/// `in` is the path that the graph is read from, or empty. See WriteSavedModelFile() for its use.
json::object SaveExport(Graph& graph, ExportOptions options, const std::filesystem::path& path,
                        const std::filesystem::path& in, const Progress& progress);
json::object SaveBackup(Graph& graph, const std::filesystem::path& path);

}  // namespace phasor::client
