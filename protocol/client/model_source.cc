#include "protocol/client/model_source.h"

#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <map>
#include <memory>
#include <regex>
#include <set>

#include "protocol/client/failure.h"
#include "protocol/client/input_file.h"

namespace phasor::client {
namespace {

namespace fs = std::filesystem;

/// The coarsest file times in use, FAT's, step by two seconds.
constexpr std::time_t kClockStepSeconds = 2;

class Hasher {
 public:
  Hasher() { XXH3_128bits_reset(state_.get()); }
  void Add(std::string_view bytes) {
    XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
  }
  std::string Hex() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
    return std::format("{:016x}{:016x}", hash.high64, hash.low64);
  }

 private:
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(),
                                                                  XXH3_freeState};
};

fs::path FirstPresent(const fs::path& folder, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (fs::exists(folder / name)) return folder / name;
  }
  return {};
}

fs::path SavedModelIn(const fs::path& folder) {
  return FirstPresent(folder, {"saved_model.pb", "saved_model.pbtxt"});
}

struct Listing {
  /// Sorted.
  std::vector<fs::path> files;
  /// A line for each further way to a folder, whose files are listed only under the first.
  std::string aliases;
};

/// Follows links, also round a loop. What a file manager leaves behind is no part of a model.
Listing ListFolder(const fs::path& root) {
  Listing listing;
  if (root.empty()) return listing;
  std::map<fs::path, std::string> seen;
  for (std::set<fs::path> folders = {root}; !folders.empty();) {
    const fs::path folder = folders.extract(folders.begin()).value();
    const std::string way = folder.lexically_relative(root);
    if (const auto [first, is_new] = seen.emplace(fs::canonical(folder), way); !is_new) {
      listing.aliases += std::format("{} {} is {}\n", way.size(), way, first->second);
      continue;
    }
    for (const auto& entry : fs::directory_iterator(folder)) {
      const fs::path name = entry.path().filename();
      if (entry.is_directory()) {
        folders.insert(entry.path());
      } else if (entry.is_regular_file() && name != ".DS_Store" && name != "Thumbs.db") {
        listing.files.push_back(entry.path());
      }
    }
  }
  std::ranges::sort(listing.files);
  return listing;
}

/// The files `PREFIX.index` and `PREFIX.data-...`, or in the older format `PREFIX` or its shards.
Listing ListCheckpoint(const fs::path& prefix) {
  Listing listing;
  if (prefix.empty()) return listing;
  const std::string start = prefix.filename();
  const bool indexed = fs::exists(prefix.native() + ".index");
  const std::regex ending(indexed ? R"(\.index|\.data-\d+-of-\d+)" : R"((-\d+-of-\d+)?)");
  for (const auto& entry :
       fs::directory_iterator(prefix.has_parent_path() ? prefix.parent_path() : ".")) {
    const std::string name = entry.path().filename();
    if (name.starts_with(start) && std::regex_match(name.substr(start.size()), ending) &&
        entry.is_regular_file()) {
      listing.files.push_back(prefix.parent_path() / name);
    }
  }
  std::ranges::sort(listing.files);
  return listing;
}

/// The checkpoint of the file's own name. A trainer may write its graph only once, so a `.meta`
/// file with none gets the one that the folder's `checkpoint` file calls the latest.
fs::path FindCheckpoint(const fs::path& file) {
  const fs::path own = file.parent_path() / file.stem();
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

/// `root` begins each file's path, and is no part of its name.
std::string DigestFiles(const Listing& listing, const fs::path& root, const Progress& progress) {
  if (listing.files.empty()) return {};
  std::uint64_t total = 0;
  for (const fs::path& file : listing.files) total += fs::file_size(file);

  Hasher hasher;
  hasher.Add(listing.aliases);
  std::string buffer(256 << 10, '\0');
  std::uint64_t done = 0;
  for (const fs::path& file : listing.files) {
    InputFile input(file);
    const std::string name = file.native().substr(root.native().size());
    hasher.Add(std::format("{} {} {}\n", name.size(), name, input.size().value_or(0)));
    while (const std::size_t count = input.Read(buffer)) {
      hasher.Add({buffer.data(), count});
      done += count;
      if (progress) progress("Digesting", done, total);
    }
  }
  return hasher.Hex();
}

/// Only decides whether the folders beside the file belong to it; the daemon does the parsing.
bool StartsLikeSavedModel(const fs::path& file) {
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

/// Runs `work`, and gives a file system error the kind that users know.
template <typename Work>
auto WithFileErrors(const Work& work) {
  try {
    return work();
  } catch (const fs::filesystem_error& error) {
    Fail(kBadFile, "cannot read '{}': {}", error.path1().native(), error.code().message());
  }
}

ModelSource FindParts(const fs::path& path) {
  return WithFileErrors([&path]() -> ModelSource {
    if (path == "-") return {.graph = path};
    if (!fs::exists(path)) Fail(kBadFile, "there is no file or folder '{}'", path.native());
    if (!fs::is_directory(path)) {
      if (!fs::is_regular_file(path)) return {.graph = path};
      if (StartsLikeSavedModel(path)) return SavedModelSource(path);
      return {.graph = path, .checkpoint = FindCheckpoint(path)};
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

std::string DigestVariables(const ModelSource& source, const Progress& progress) {
  return WithFileErrors([&] {
    return source.checkpoint.empty()
               ? DigestFiles(ListFolder(source.variables), source.variables / "", progress)
               : DigestFiles(ListCheckpoint(source.checkpoint), source.checkpoint, progress);
  });
}

std::string DigestAssets(const ModelSource& source, const Progress& progress) {
  return WithFileErrors(
      [&] { return DigestFiles(ListFolder(source.assets), source.assets / "", progress); });
}

Stamp StampOf(const ModelSource& source) {
  return WithFileErrors([&source] {
    Hasher hasher;
    std::vector<fs::path> files;
    for (const Listing& listing : {ListFolder(source.variables), ListFolder(source.assets),
                                   ListCheckpoint(source.checkpoint)}) {
      files.insert(files.end(), listing.files.begin(), listing.files.end());
      hasher.Add(listing.aliases);
    }
    files.push_back(source.graph);
    if (!source.signature.empty()) files.push_back(source.signature);

    Stamp stamp;
    const std::time_t now = std::time(nullptr);
    for (const fs::path& file : files) {
      struct stat status{};
      // The change time, unlike the modification time, cannot be set back.
      if (file == "-" || stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
          status.st_ctim.tv_sec + kClockStepSeconds >= now) {
        stamp.reliable = false;
      }
      hasher.Add(std::format("{} {} {} {} {}.{} {}.{}\n", file.filename().native(), status.st_dev,
                             status.st_ino, status.st_size, status.st_mtim.tv_sec,
                             status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                             status.st_ctim.tv_nsec));
    }
    stamp.hash = hasher.Hex();
    return stamp;
  });
}

}  // namespace phasor::client
