// Leaves out of a SavedModel's copy the variables and assets that it no longer needs.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "protocol/client/client.h"
#include "protocol/client/model_source.h"
#include "protocol/client/output/companions.h"

namespace phasor::client {

/// `used` has the names of the assets that the model lists.
void LeaveUnusedAssets(const json::array& used, CopyPlan& plan);

/// Writes into `folder` a checkpoint with only `keys`, and takes variables/ out of the plan. A
/// checkpoint of an unknown format stays in the plan as it is.
void WriteNeededVariables(const ModelSource& source, const std::set<std::string>& keys,
                          const std::filesystem::path& folder, CopyPlan& plan,
                          const Progress& progress);

/// The files of the checkpoint in the SavedModel `folder`, if the source's has each of its tensors
/// with the same bytes. Otherwise none.
std::vector<std::filesystem::path> FilesOfCopiedCheckpoint(const std::filesystem::path& folder,
                                                           const ModelSource& source);

}  // namespace phasor::client
