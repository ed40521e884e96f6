// Writes a graph in the form in which its model came: a file, a SavedModel folder or a bundle.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "protocol/client/client.h"
#include "protocol/client/model_source.h"
#include "protocol/client/output/companions.h"
#include "protocol/client/output/sizes.h"
#include "protocol/structure.capnp.h"

namespace phasor::client {

/// The output appears whole or not at all, and the input is never touched. An existing folder is
/// replaced only if nothing but its graph and signature would be lost, or with `force` if it holds
/// a model. Every failure is `usage` or `bad-file`.
class ModelOutput {
 public:
  /// Refuses an `out` that overlaps `in` or `signature`, which may be empty.
  ModelOutput(const std::filesystem::path& in, const std::filesystem::path& signature,
              const std::filesystem::path& out, bool force, Progress progress);

  /// What has happened to the graph since it was loaded from `in`.
  struct Changes {
    /// Its signatures may be others.
    bool reshaped = false;
    /// Set if it may do without some variables and assets.
    std::optional<rpc::ServingNeeds::Reader> needs;
    /// Refuse an output that cannot leave those out.
    bool must_shrink = false;
  };

  // The answers have `file`, `bytes`, `left_behind`, `why_left_behind`, and what sizes.h adds.

  json::object Write(Graph& graph, const Changes& changes) const;
  /// `graph` is the one that was frozen.
  json::object WriteFrozen(Graph& graph, rpc::FrozenGraph::Reader frozen) const;
  void CheckTakesFrozenGraph() const;

 private:
  void CheckApart(const std::filesystem::path& part) const;
  bool IsFolderNamed() const;
  json::object WriteFile(Graph& graph, std::string_view container) const;
  json::object WriteFolder(Graph& graph, std::string_view container, const Changes& changes) const;
  CopyPlan PlanCopies(const json::object& model) const;
  void CheckReplaceable(const std::filesystem::path& draft) const;
  ModelSizes InputSizes() const;

  std::filesystem::path in_;
  ModelSource source_;
  std::vector<std::filesystem::path> companions_;
  std::filesystem::path out_;
  /// `out_`, with symbolic links resolved.
  std::filesystem::path target_;
  bool force_;
  Progress progress_;
};

}  // namespace phasor::client
