// Writes a graph in the form in which its model came: a file, a SavedModel folder or a bundle.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "protocol/client/client.h"
#include "protocol/client/model_source.h"

namespace phasor::cli {

struct WrittenModel {
  std::filesystem::path graph_file;
  std::uint64_t bytes = 0;
  /// What belongs with the graph, but has no place beside a lone file.
  std::vector<std::string> left_behind;
};

/// The output appears whole or not at all, and the input is never touched. An existing folder is
/// replaced only if nothing but its graph and signature would be lost, or with `force` if it holds
/// a model. Every failure is `usage` or `bad-file`.
class ModelOutput {
 public:
  /// Refuses an `out` that overlaps `in` or `signature`, which may be empty.
  ModelOutput(const std::filesystem::path& in, const std::filesystem::path& signature,
              const std::filesystem::path& out, bool force);

  /// `graph` was loaded from `in`.
  WrittenModel Write(client::Graph& graph) const;

 private:
  void CheckApart(const std::filesystem::path& part) const;
  WrittenModel WriteFile(client::Graph& graph, std::string_view container) const;
  WrittenModel WriteFolder(client::Graph& graph, std::string_view container) const;
  /// What lies beside a SavedModel's graph, and belongs to it.
  std::vector<std::filesystem::path> Companions() const;
  void CheckReplaceable(const std::filesystem::path& draft) const;

  std::filesystem::path in_;
  client::ModelSource source_;
  std::filesystem::path out_;
  /// `out_` without links.
  std::filesystem::path target_;
  bool force_;
};

}  // namespace phasor::cli
