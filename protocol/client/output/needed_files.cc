#include "protocol/client/output/needed_files.h"

#include <algorithm>
#include <ranges>

#include "protocol/client/checkpoint/copy.h"

namespace phasor::client {
namespace {

namespace fs = std::filesystem;

const fs::path kVariablesPrefix = "variables/variables";

bool StartsWith(const fs::path& path, const fs::path& start) {
  return std::ranges::mismatch(start, path).in1 == start.end();
}

std::vector<CopyPlan::Item> ItemsUnder(const CopyPlan& plan, const fs::path& folder) {
  std::vector<CopyPlan::Item> items;
  std::ranges::copy_if(plan.items(), std::back_inserter(items), [&](const CopyPlan::Item& item) {
    return item.name != folder && StartsWith(item.name, folder);
  });
  return items;
}

bool HaveSamePart(const Checkpoint& first, const CheckpointPart& a, const Checkpoint& second,
                  const CheckpointPart& b) {
  return a.record->key == b.record->key && a.size == b.size && a.masked_crc == b.masked_crc &&
         HaveSameBytesAt(first.ShardPath(a.shard), a.offset, second.ShardPath(b.shard), b.offset,
                         a.size);
}

}  // namespace

void LeaveUnusedAssets(const json::array& used, CopyPlan& plan) {
  std::vector<fs::path> names;
  for (const json::value& asset : used) {
    const fs::path name(std::string_view(asset.as_string()));
    // Loaders differ in whether they keep the folders of such a name.
    names.push_back(("assets" / name).lexically_normal());
    names.push_back("assets" / name.filename());
  }
  for (const CopyPlan::Item& item : ItemsUnder(plan, "assets")) {
    if (std::ranges::any_of(names, [&](const fs::path& name) {
          return StartsWith(item.name, name) || StartsWith(name, item.name);
        })) {
      continue;
    }
    plan.Skip(item.name);
    if (!fs::is_directory(item.source)) plan.Leave(item.source, "no signature needs it");
  }
}

void WriteNeededVariables(const ModelSource& source, const std::set<std::string>& keys,
                          const fs::path& folder, CopyPlan& plan, const Progress& progress) {
  const std::vector<CopyPlan::Item> items = ItemsUnder(plan, "variables");
  std::optional<Checkpoint> checkpoint;
  if (!keys.empty()) {
    if (items.empty()) return;
    try {
      checkpoint.emplace(source.CheckpointPrefix());
    } catch (const UnreadableCheckpoint& failure) {
      if (failure.cause() != UnreadableCheckpoint::Cause::kUnknownFormat) throw;
      return;
    }
    fs::create_directory(folder / kVariablesPrefix.parent_path());
    CopyCheckpoint(*checkpoint, std::vector(keys.begin(), keys.end()), folder / kVariablesPrefix,
                   progress);
  }
  for (const CopyPlan::Item& item : items) {
    plan.Skip(item.name);
    if (fs::is_directory(item.source) || (checkpoint && checkpoint->Owns(item.source))) continue;
    plan.Leave(item.source, "no signature needs it");
  }
}

std::vector<fs::path> FilesOfCopiedCheckpoint(const fs::path& folder, const ModelSource& source) {
  const fs::path prefix = folder / kVariablesPrefix;
  if (source.CheckpointPrefix().empty() || !fs::is_directory(prefix.parent_path())) return {};
  try {
    const Checkpoint copy(prefix);
    const Checkpoint original(source.CheckpointPrefix());
    for (const CheckpointEntry& entry : copy.entries()) {
      const CheckpointEntry& other = original.At(entry.key());
      const auto same = [&](const CheckpointPart& a, const CheckpointPart& b) {
        return HaveSamePart(copy, a, original, b);
      };
      if (!std::ranges::equal(entry.parts, other.parts, same)) return {};
    }
    std::vector<fs::path> files;
    for (const auto& file : fs::directory_iterator(prefix.parent_path())) {
      if (copy.Owns(file)) files.push_back(file);
    }
    return files;
  } catch (const Failure&) {
    // One of them cannot be read, or the original lacks a key.
    return {};
  }
}

}  // namespace phasor::client
