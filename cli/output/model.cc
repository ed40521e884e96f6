#include "cli/output/model.h"

#include <algorithm>
#include <fstream>

#include "cli/output/download.h"
#include "cli/output/file.h"
#include "cli/output/folder.h"
#include "text/json.h"

namespace phasor::cli {
namespace {

namespace fs = std::filesystem;
using client::Fail;

constexpr std::string_view kGraphFiles[] = {"saved_model.pb", "saved_model.pbtxt", "graph.pb",
                                            "graph.pbtxt"};
constexpr std::string_view kSavedModel = "saved_model";
constexpr std::string_view kSignatureFile = "signature.json";
/// It holds hashes of the old graph, and TensorFlow does without it.
constexpr std::string_view kFingerprintFile = "fingerprint.pb";
constexpr std::string_view kSavedModelParts[] = {"variables", "assets", "assets.extra",
                                                 "keras_metadata.pb"};

bool IsGraphFile(const fs::path& name) {
  return std::ranges::count(kGraphFiles, name.native()) > 0;
}

/// Absolute, with no link, dot or final slash.
fs::path Resolved(const fs::path& path) {
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path));
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

bool Contains(const fs::path& outer, const fs::path& inner) {
  return std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end()).first == outer.end();
}

bool HaveSameBytes(const fs::path& a, const fs::path& b) {
  if (!fs::is_regular_file(a) || !fs::is_regular_file(b)) return false;
  if (fs::file_size(a) != fs::file_size(b)) return false;
  std::ifstream first(a, std::ios::binary);
  std::ifstream second(b, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return first && second && std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

std::uint64_t SaveGraph(client::Graph& graph, const fs::path& path, std::string_view container) {
  OutputFile file(path);
  const json::object answer = graph.Download(
      "export", {{"format", FormatOfEnding(path).value_or("pb")}, {"container", container}},
      [&file](std::string_view bytes) { file.Write(bytes); });
  file.Commit();
  return Number(answer, "bytes");
}

void SaveSignature(client::Graph& graph, const fs::path& path) {
  OutputFile file(path);
  file.Write(JsonText(graph.Ask("signature").at("signature")) + "\n");
  file.Commit();
}

template <typename Work>
auto WithFileErrors(const fs::path& out, const Work& work) {
  try {
    return work();
  } catch (const fs::filesystem_error& error) {
    Fail(client::kBadFile, "cannot write '{}': {} ('{}')", out.native(), error.code().message(),
         error.path1().native());
  }
}

}  // namespace

ModelOutput::ModelOutput(const fs::path& in, const fs::path& signature, const fs::path& out,
                         bool force)
    : in_(in), source_(client::ResolvePath(in)), out_(out), force_(force) {
  WithFileErrors(out_, [&] {
    target_ = Resolved(out_);
    // A part may be a link to somewhere else.
    for (const fs::path& part :
         {in_, signature, source_.graph, source_.signature, source_.variables, source_.assets}) {
      CheckApart(part);
    }
  });
}

void ModelOutput::CheckApart(const fs::path& part) const {
  if (part.empty() || part == "-") return;
  const fs::path resolved = Resolved(part);
  if (!Contains(target_, resolved) && !Contains(resolved, target_)) return;
  Fail(client::kUsage, "'{}' overlaps the input '{}', which is never changed; write elsewhere",
       out_.native(), part.native());
}

WrittenModel ModelOutput::Write(client::Graph& graph) const {
  const std::string container(String(graph.Ask("status"), "container"));
  return WithFileErrors(out_, [&] {
    const bool names_folder = !out_.has_filename() || fs::is_directory(out_);
    const bool names_file =
        FormatOfEnding(out_).has_value() || (fs::exists(out_) && !fs::is_regular_file(out_));
    const bool came_as_folder = container == kSavedModel || fs::is_directory(in_);
    return names_folder || (came_as_folder && !names_file) ? WriteFolder(graph, container)
                                                           : WriteFile(graph, container);
  });
}

WrittenModel ModelOutput::WriteFile(client::Graph& graph, std::string_view container) const {
  if (const auto format = FormatOfEnding(out_); format && format != "pb" && format != "pbtxt") {
    Fail(client::kUsage, "TensorFlow could not load '{}'; end its name in .pb or .pbtxt",
         out_.native());
  }
  const fs::path fingerprint = target_.parent_path() / kFingerprintFile;
  if (out_.stem() == kSavedModel && fs::exists(fingerprint)) {
    Fail(client::kBadFile, "'{}' would no longer fit the graph; name the folder as OUT instead",
         fingerprint.native());
  }
  WrittenModel written{.graph_file = out_, .bytes = SaveGraph(graph, out_, container)};
  for (const fs::path& part : {source_.variables, source_.assets, source_.signature}) {
    if (!part.empty() && !fs::is_empty(part)) written.left_behind.push_back(part);
  }
  return written;
}

WrittenModel ModelOutput::WriteFolder(client::Graph& graph, std::string_view container) const {
  const bool saved_model = container == kSavedModel;
  if (fs::exists(target_) && !fs::is_directory(target_)) {
    Fail(client::kBadFile, "'{}' is a file, but this model needs a folder; name another",
         out_.native());
  }
  const std::vector<fs::path> companions = saved_model ? Companions() : std::vector<fs::path>();
  for (const fs::path& companion : companions) CheckApart(companion);
  const OutputFolder folder(target_);
  for (const fs::path& companion : companions) folder.Add(companion);
  const fs::path name = saved_model ? "saved_model.pb" : "graph.pb";
  const std::uint64_t bytes = SaveGraph(graph, folder.draft() / name, container);
  if (!saved_model) SaveSignature(graph, folder.draft() / kSignatureFile);
  CheckReplaceable(folder.draft());
  folder.Commit();
  return {.graph_file = out_ / name, .bytes = bytes};
}

std::vector<fs::path> ModelOutput::Companions() const {
  std::vector<fs::path> companions;
  if (!fs::is_regular_file(source_.graph)) return companions;
  for (const auto& entry : fs::directory_iterator(fs::absolute(source_.graph).parent_path())) {
    const fs::path name = entry.path().filename();
    // A file that was named by itself may lie among unrelated ones.
    const bool belongs = fs::is_directory(in_)
                             ? name.stem() != kSavedModel && name != kFingerprintFile
                             : std::ranges::count(kSavedModelParts, name.native()) > 0;
    if (belongs) companions.push_back(entry.path());
  }
  return companions;
}

void ModelOutput::CheckReplaceable(const fs::path& draft) const {
  if (!fs::exists(target_) || fs::is_empty(target_)) return;
  if (std::ranges::none_of(kGraphFiles, [&](auto name) { return fs::exists(target_ / name); })) {
    Fail(client::kBadFile, "the folder '{}' is not empty, and holds no model; name a new one",
         out_.native());
  }
  if (force_) return;
  for (const auto& entry : fs::recursive_directory_iterator(target_)) {
    const fs::path name = entry.path().lexically_relative(target_);
    const bool kept =
        entry.is_directory() ? fs::is_directory(draft / name) : HaveSameBytes(entry, draft / name);
    const bool rewritten = IsGraphFile(name) || name == kSignatureFile;
    if (kept || (rewritten && fs::exists(draft / name))) continue;
    Fail(client::kBadFile,
         "the folder '{}' holds another model, whose '{}' would be lost; name a new folder, or "
         "give --force",
         out_.native(), name.native());
  }
}

}  // namespace phasor::cli
