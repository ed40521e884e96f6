#include "protocol/client/output/loaded_files.h"

#include <capnp/message.h>

#include <algorithm>

#include "protocol/client/checkpoint/digests.h"
#include "protocol/client/model_digests.h"
#include "protocol/client/typed.h"

namespace phasor::client {
namespace {

namespace fs = std::filesystem;

/// A graph that release 0.1.2 stored has only one digest for each of "variables" and "assets".
void RefuseOtherWhole(const json::object& model, const fs::path& folder, std::string_view part,
                      const Progress& progress) {
  const std::string_view known =
      model.at("loaded_with").at(std::format("whole_{}_digest", part)).as_string();
  if (known.empty()) return;
  const bool of_assets = part == "assets";
  ModelSource source;
  (of_assets ? source.assets : source.variables) = folder / part;
  capnp::MallocMessageBuilder message;
  auto table = message.initRoot<rpc::WeightTable>();
  AddWholeDigests(source, progress, table);
  const auto found = table.asReader();
  if (known == ViewOf(of_assets ? found.getWholeAssetsDigest() : found.getWholeVariablesDigest()))
    return;
  Fail(kBadFile, "'{}' holds the {} of another model; name a new folder", (folder / part).native(),
       part);
}

}  // namespace

void RefuseOtherWeights(const Graph& graph, const json::object& model, const fs::path& folder,
                        const Progress& progress) {
  RefuseOtherWhole(model, folder, "variables", progress);
  std::optional<Answer<rpc::Graph::WeightsResults>> known;
  try {
    known = typed::Ask(graph, &rpc::Graph::Client::weightsRequest);
  } catch (const Failure& failure) {
    // It was loaded without a checkpoint that could be read, so none is the wrong one.
    if (failure.kind() == kBadFile) return;
    throw;
  }
  const Checkpoint checkpoint(folder / "variables" / "variables");
  const std::vector<TensorDigest> digests = DigestTensors(checkpoint, progress);
  for (const rpc::Weight::Reader weight : known->getWeights()) {
    const std::string_view key = ViewOf(weight.getKey());
    if (key.empty()) continue;
    const auto entries = checkpoint.entries();
    const auto found = std::ranges::lower_bound(entries, key, {}, &CheckpointEntry::key);
    const bool same = found != entries.end() && found->key() == key &&
                      digests[found - entries.begin()].digest == ViewOf(weight.getDigest());
    if (same) continue;
    Fail(kBadFile, "'{}' holds the variables of another model: '{}' differs; name a new folder",
         (folder / "variables").native(), ViewOf(weight.getName()));
  }
}

void RefuseOtherAssets(const json::object& model, const fs::path& folder,
                       const Progress& progress) {
  RefuseOtherWhole(model, folder, "assets", progress);
  for (const json::value& asset : model.at("loaded_with").at("assets").as_array()) {
    const std::string_view name = asset.at("name").as_string();
    const fs::path file = folder / "assets" / fs::path(name).relative_path();
    const bool is_read =
        std::ranges::any_of(model.at("assets").as_array(), [&](const json::value& each) {
          const std::string listed(each.as_string());
          return name == listed || name.starts_with(listed + '/');
        });
    if (fs::is_regular_file(file) ? DigestAsset(file, progress) == asset.at("digest").as_string()
                                  : !is_read)
      continue;
    Fail(kBadFile, "'{}' holds the assets of another model: '{}' {}; name a new folder",
         (folder / "assets").native(), name, fs::exists(file) ? "differs" : "is missing");
  }
}

}  // namespace phasor::client
