#include "protocol/client/output/saved_model_file.h"

#include <algorithm>

#include "protocol/client/checkpoint/digests.h"
#include "protocol/client/model_source.h"
#include "protocol/client/output/companions.h"
#include "protocol/client/output/file.h"
#include "protocol/client/output/warm_up.h"
#include "protocol/client/typed.h"

namespace phasor::client {
namespace {

namespace fs = std::filesystem;

bool HoldsFiles(const fs::path& folder) {
  return fs::is_directory(folder) && !fs::is_empty(folder);
}

void RefuseMisfits(const fs::path& folder, const json::object& model) {
  const fs::path requests = folder / kWarmUpFile;
  if (FilterWarmUpRequests(requests, model.at("signatures").as_array()).stale != 0) {
    Fail(kBadFile,
         "the requests in '{}' do not fit this model, so TensorFlow Serving would refuse it; "
         "delete that file, or name a new folder",
         requests.native());
  }
  const fs::path keras = folder / "keras_metadata.pb";
  if (!model.at("has_object_graph").as_bool() && fs::exists(keras)) {
    Fail(kBadFile,
         "'{}' describes Keras layers that this model does not have; delete that file, or name a "
         "new folder",
         keras.native());
  }
}

/// Finds the contents of variables/ or assets/ among the companions, and removes them from there.
CopyPlan FindPart(std::string_view part, const fs::path& graph, std::vector<fs::path>& companions) {
  CopyPlan found;
  std::erase_if(companions, [&](const fs::path& companion) {
    if (companion.filename() == part) {
      found.Take(companion, part);
      return true;
    }
    if (part != "variables" || graph.extension() != ".meta") return false;
    const std::string ending = companion.filename().native().substr(graph.stem().native().size());
    found.Take(companion, "variables/variables" + ending);
    return true;
  });
  return found;
}

/// True if the folder lacks the part, and so needs a copy.
bool NeedsCopy(const CopyPlan& part, std::string_view name, const fs::path& folder) {
  if (!HoldsFiles(folder / name)) return true;
  for (const CopyPlan::Item& item : part.items()) {
    if (fs::is_directory(item.source) || HaveSameBytes(item.source, folder / item.name)) continue;
    Fail(kBadFile, "'{}' holds the {} of another model; name a new folder",
         (folder / name).native(), name);
  }
  return false;
}

/// For a named graph, which knows the digests of the weights that it was loaded with.
void RefuseOtherWeights(const Graph& graph, const fs::path& folder, const Progress& progress) {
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

}  // namespace

json::object WriteSavedModelFile(Graph& graph, json::object params, const fs::path& path,
                                 const fs::path& in, const Progress& progress) {
  const fs::path folder = path.parent_path();
  const fs::path source = in.empty() ? in : ResolvePath(in).graph;
  const fs::path binary = folder / "saved_model.pb";
  const bool is_shadowed = path != binary && fs::exists(binary);
  if (is_shadowed && !HaveSameBytes(source, binary)) {
    Fail(kBadFile, "loaders would read '{}' and not '{}'; write that one, or name a new folder",
         binary.native(), path.native());
  }
  std::vector<fs::path> companions = CompanionsOf(in, source);

  OutputFile file(path);
  json::object answer = graph.Download("export", std::move(params),
                                       [&file](std::string_view bytes) { file.Write(bytes); });
  const Scratch scratch(folder);
  if (const json::value* described = answer.if_contains("model")) {
    const json::object& model = described->as_object();
    if (!is_shadowed) RefuseMisfits(folder, model);
    const auto provide = [&](std::string_view name) {
      const CopyPlan part = FindPart(name, source, companions);
      if (!part.items().empty()) {
        if (!NeedsCopy(part, name, folder)) return;
        fs::create_directory(scratch.path() / name);
        part.CopyInto(scratch.path(), progress);
      } else if (!HoldsFiles(folder / name) && !IsSavedModelName(source)) {
        Fail(kBadFile,
             "'{}' would not load without its {}; export from the model's path, which takes them "
             "along, or copy them to '{}' first",
             path.native(), name, (folder / name).native());
      } else if (name == "variables" && in.empty()) {
        RefuseOtherWeights(graph, folder, progress);
      }
    };
    if (model.at("needs_variables").as_bool()) provide("variables");
    if (!model.at("assets").as_array().empty()) provide("assets");
  }
  scratch.Publish([] {});
  file.Commit([&] {
    // It holds hashes of the old graph, and TensorFlow does without it.
    if (!is_shadowed) fs::remove(folder / "fingerprint.pb");
    for (const char* name : {"variables", "assets"}) {
      if (fs::exists(scratch.path() / name)) fs::rename(scratch.path() / name, folder / name);
    }
  });

  CopyPlan rest;
  for (const fs::path& companion : companions) {
    std::error_code absent;
    if (fs::equivalent(companion, folder / companion.filename(), absent)) continue;
    if (fs::equivalent(companion, folder, absent)) continue;
    rest.Leave(companion, "the model loads without it");
  }
  rest.Report(answer);
  return answer;
}

}  // namespace phasor::client
