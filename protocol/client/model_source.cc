#include "protocol/client/model_source.h"

#include <algorithm>
#include <array>
#include <regex>

#include "protocol/client/failure.h"
#include "protocol/client/input_file.h"

namespace phasor::client {
namespace {

namespace fs = std::filesystem;

fs::path FirstPresent(const fs::path& folder, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (fs::exists(folder / name)) return folder / name;
  }
  return {};
}

fs::path SavedModelIn(const fs::path& folder) {
  return FirstPresent(folder, {"saved_model.pb", "saved_model.pbtxt"});
}

/// The checkpoint of the file's own name. A trainer may write its graph only once, so a `.meta`
/// file with none gets the one that the folder's `checkpoint` file calls the latest.
fs::path FindCheckpoint(const fs::path& file) {
  fs::path own = file.parent_path() / file.stem();
  if (file.has_extension() && fs::exists(own.native() + ".index")) return own;
  if (file.extension() != ".meta") return {};
  if (!ListCheckpoint(own).files.empty()) return own;
  const fs::path state = file.parent_path() / "checkpoint";
  if (!fs::is_regular_file(state)) return {};
  std::string text(4096, '\0');
  text.resize(InputFile(state).Read(text));
  std::smatch latest;
  if (!std::regex_search(text, latest, std::regex(R"re(model_checkpoint_path: *"([^"]+)")re")))
    return {};
  // The path is where the trainer wrote it, and the folder may have moved since.
  return file.parent_path() / fs::path(latest.str(1)).filename();
}

/// Only decides whether the folders beside the file belong to it; the daemon does the parsing.
bool StartsLikeSavedModel(const fs::path& file) {
  if (file.stem() == "saved_model") return true;
  constexpr char kSchemaVersionTag = 0x08;
  constexpr char kMetaGraphsTag = 0x12;
  std::array<char, 4096> buffer{};
  const std::string_view start(buffer.data(), InputFile(file).Read(buffer));
  return start.starts_with(kSchemaVersionTag) || start.starts_with(kMetaGraphsTag) ||
         start.find("meta_graphs") != std::string_view::npos;
}

ModelSource SavedModelSource(const fs::path& file) {
  const auto folder = [&file](const char* name) {
    const fs::path path = file.parent_path() / name;
    return fs::is_directory(path) ? path : fs::path();
  };
  return {.graph = file, .variables = folder("variables"), .assets = folder("assets")};
}

ModelSource PartsBeside(const fs::path& file) {
  if (StartsLikeSavedModel(file)) return SavedModelSource(file);
  return {.graph = file, .checkpoint = FindCheckpoint(file)};
}

[[noreturn]] void RefuseFolder(const fs::path& folder) {
  const std::string& name = folder.native();
  std::vector<fs::path> inside;
  for (const auto& entry : fs::directory_iterator(folder)) {
    const fs::path ending = entry.path().extension();
    std::error_code unreadable;
    if (ending == ".pb" || ending == ".pbtxt" || ending == ".meta" ||
        fs::exists(entry.path() / "saved_model.pb", unreadable) ||
        fs::exists(entry.path() / "graph.pb", unreadable)) {
      inside.push_back(entry.path());
    }
  }
  if (!inside.empty()) {
    Fail(kBadFile, "'{}' holds no saved_model.pb or graph.pb; did you mean '{}'?", name,
         std::ranges::max(inside).native());
  }
  if (!FirstPresent(folder, {"checkpoint", "variables.index"}).empty()) {
    Fail(kBadFile, "'{}' is a checkpoint, which holds weights but no graph; name the SavedModel",
         name);
  }
  if (!FirstPresent(folder, {"model.weights.h5"}).empty()) {
    Fail(kBadFile, "'{}' is a Keras model; write a SavedModel with model.export()", name);
  }
  Fail(kBadFile, "'{}' {}; name a SavedModel folder, a folder with graph.pb, or a graph file", name,
       fs::is_empty(folder) ? "is an empty folder" : "holds no saved_model.pb or graph.pb");
}

ModelSource FindParts(const fs::path& path) {
  return WithFileErrors([&path]() -> ModelSource {
    if (path == "-") return {.graph = path};
    if (!fs::exists(path)) Fail(kBadFile, "there is no file or folder '{}'", path.native());
    if (!fs::is_directory(path)) {
      if (!fs::is_regular_file(path)) return {.graph = path};
      ModelSource source = PartsBeside(path);
      const bool alone = source.CheckpointPrefix().empty() && source.assets.empty();
      // A link to a model's file stands for the model, unless other parts lie beside the link.
      // One under /proc may lead to a file that has no name.
      std::error_code nameless;
      const fs::path target = fs::canonical(path, nameless);
      if (alone && !nameless && fs::is_symlink(path)) {
        ModelSource linked = PartsBeside(target);
        if (!linked.CheckpointPrefix().empty() || !linked.assets.empty()) return linked;
      }
      return source;
    }
    if (const fs::path file = SavedModelIn(path); !file.empty()) return SavedModelSource(file);
    const fs::path graph = FirstPresent(path, {"graph.pb", "graph.pbtxt"});
    if (graph.empty()) RefuseFolder(path);
    return {.graph = graph, .signature = FirstPresent(path, {"signature.json"})};
  });
}

}  // namespace

bool ModelSource::CanBeReadAgain() const {
  return std::ranges::all_of(std::array{graph, signature}, [](const fs::path& file) {
    std::error_code unreadable;
    return file.empty() || (file != "-" && fs::is_regular_file(file, unreadable));
  });
}

fs::path ModelSource::CheckpointPrefix() const {
  return variables.empty() ? checkpoint : variables / "variables";
}

ModelSource ResolvePath(const std::string& path, const LoadOptions& options) {
  if (path == "-" && options.signature_path == "-") {
    Fail(kUsage, "the graph and its signature cannot both come from standard input");
  }
  const bool given = !options.signature_path.empty();
  if (given && options.derive_signature) {
    Fail(kUsage, "a signature cannot be both given and derived; ask for one of the two");
  }
  ModelSource source = FindParts(path);
  if (given || options.derive_signature) source.signature = options.signature_path;
  return source;
}

Stamp StampOf(const ModelSource& source) {
  return WithFileErrors([&source] {
    FileListing named = {.files = {source.graph}};
    if (!source.signature.empty()) named.files.push_back(source.signature);
    return StampOf({named, ListFolder(source.variables), ListFolder(source.assets),
                    ListCheckpoint(source.checkpoint)});
  });
}

}  // namespace phasor::client
