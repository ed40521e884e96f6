#include "protocol/client/output/saved_model_file.h"

#include <algorithm>
#include <array>
#include <set>

#include "protocol/client/model_source.h"
#include "protocol/client/output/companions.h"
#include "protocol/client/output/file.h"
#include "protocol/client/output/loaded_files.h"
#include "protocol/client/output/warm_up.h"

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
  const std::string prefix = graph.extension() == ".meta" ? CheckpointNameOf(graph) : "";
  std::erase_if(companions, [&](const fs::path& companion) {
    if (companion.filename() == part) {
      found.Take(companion, part);
      return true;
    }
    if (part != "variables" || graph.extension() != ".meta") return false;
    const std::string ending = companion.filename().native().substr(prefix.size());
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

/// For a graph that is not from a SavedModel: finds each asset where the graph says, or beside it.
CopyPlan FindLooseAssets(const json::object& model, const fs::path& graph, const fs::path& folder) {
  CopyPlan found;
  const fs::path beside = graph.parent_path();
  std::set<fs::path> names;
  for (const json::value& asset : model.at("assets").as_array()) {
    const fs::path name = fs::path(std::string_view(asset.as_string())).filename();
    if (!names.insert(name).second) continue;
    const json::value* stated = model.at("asset_paths").as_object().if_contains(asset.as_string());
    const fs::path path = stated != nullptr ? fs::path(std::string_view(stated->as_string()))
                                            : beside / "assets" / name;
    const std::array places = {path, beside / path, beside / path.filename(),
                               folder / "assets" / name};
    const auto* place = std::ranges::find_if(
        places, [](const fs::path& each) { return fs::is_regular_file(each); });
    if (place == places.end()) {
      Fail(kBadFile,
           "the model would not load without the file '{}', which is not there; copy it to '{}' "
           "first",
           path.native(), places.back().native());
    }
    found.Take(*place, "assets" / name);
  }
  return found;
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
  json::object copied;
  if (const json::value* described = answer.if_contains("model")) {
    const json::object& model = described->as_object();
    if (!is_shadowed) RefuseMisfits(folder, model);
    const auto provide = [&](std::string_view name) {
      const bool is_loose = name == "assets" && (!model.at("asset_paths").as_object().empty() ||
                                                 source.extension() == ".meta");
      const CopyPlan part =
          is_loose ? FindLooseAssets(model, source, folder) : FindPart(name, source, companions);
      if (!part.items().empty()) {
        if (!NeedsCopy(part, name, folder)) return;
        fs::create_directory(scratch.path() / name);
        part.CopyInto(scratch.path(), progress);
        for (const CopyPlan::Item& item :
             is_loose ? part.items() : std::span<const CopyPlan::Item>()) {
          copied[item.source.native()] = (folder / item.name).native();
        }
      } else if (!HoldsFiles(folder / name) && !IsSavedModelName(source)) {
        Fail(kBadFile,
             "'{}' would not load without its {}; export from the model's path, which takes them "
             "along, or copy them to '{}' first",
             path.native(), name, (folder / name).native());
      } else if (in.empty()) {
        name == "assets" ? RefuseOtherAssets(model, folder, progress)
                         : RefuseOtherWeights(graph, model, folder, progress);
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
  if (!copied.empty()) answer["copied"] = std::move(copied);
  return answer;
}

}  // namespace phasor::client
