// The part of a report that says how large a model was and is, and what holds its weights.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "protocol/client/client.h"

namespace phasor::client {

/// The bytes of a model's files. Methods throw filesystem_error.
struct ModelSizes {
  /// A pipe counts as nothing.
  void AddGraph(const std::filesystem::path& file);
  /// Takes one of CompanionsOf() that graph.
  void AddCompanion(const std::filesystem::path& companion, const std::filesystem::path& of_graph);

  std::uint64_t graph = 0;
  std::uint64_t variables = 0;
  std::uint64_t assets = 0;
  std::uint64_t other = 0;
};

/// Adds `bytes_before`, `bytes_after`, and `parts` with both for each of the four.
void ReportSizes(const ModelSizes& before, const ModelSizes& after, json::object& answer);

/// Has `largest_weights`, and `held_by`: the weights grouped by the signatures that read them,
/// largest first. `keys` are the entries of the checkpoint that count; nothing for all. Empty
/// if the checkpoint could not be read.
json::object DescribeWeights(const Graph& graph, const std::optional<std::set<std::string>>& keys);

}  // namespace phasor::client
