#include "protocol/client/output/model.h"

#include <algorithm>
#include <format>

#include "protocol/client/checkpoint/freeze.h"
#include "protocol/client/graph_handle.h"
#include "protocol/client/output/file.h"
#include "protocol/client/output/needed_files.h"
#include "protocol/client/output/saved_model_file.h"
#include "protocol/client/output/warm_up.h"
#include "protocol/client/transfer.h"
#include "text/json.h"

namespace phasor::client {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kGraphFiles[] = {"saved_model.pb", "saved_model.pbtxt", "graph.pb",
                                            "graph.pbtxt"};
constexpr std::string_view kSavedModel = "saved_model";
constexpr std::string_view kSignatureFile = "signature.json";
constexpr std::string_view kKerasFile = "keras_metadata.pb";
constexpr std::string_view kSavedModelParts[] = {"variables", "assets", "assets.extra", kKerasFile};

/// Absolute, with no link, dot or final slash.
fs::path Resolved(const fs::path& path) {
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path));
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

bool Contains(const fs::path& outer, const fs::path& inner) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

json::object ExportParams(const fs::path& path, std::string_view container) {
  return {{"format", FormatOfEnding(path).value_or("pb")}, {"container", container}};
}

json::object SaveGraph(Graph& graph, const fs::path& path, std::string_view container) {
  OutputFile file(path);
  json::object answer = graph.Download("export", ExportParams(path, container),
                                       [&file](std::string_view bytes) { file.Write(bytes); });
  file.Commit();
  return answer;
}

void SaveText(const fs::path& path, std::string_view text) {
  OutputFile file(path);
  file.Write(text);
  file.Commit();
}

/// Returns the checkpoint's keys that go into the output, or nullopt for all of them.
std::optional<std::set<std::string>> KeptKeys(const std::optional<rpc::ServingNeeds::Reader>& needs,
                                              bool is_folder) {
  if (!is_folder || !needs || needs->getWholeCheckpoint()) return std::nullopt;
  std::set<std::string> keys;
  for (const capnp::Text::Reader key : needs->getCheckpointKeys()) keys.emplace(ViewOf(key));
  return keys;
}

/// Takes stale warm-up requests out of the plan. Returns the others, if they need a new file.
std::string DropStaleRequests(CopyPlan& plan, const json::object& model) {
  const auto item = std::ranges::find(plan.items(), fs::path(kWarmUpFile), &CopyPlan::Item::name);
  if (item == plan.items().end()) return {};
  WarmUpRequests requests = FilterWarmUpRequests(item->source, model.at("signatures").as_array());
  const std::size_t dropped = requests.stale + requests.unread;
  if (dropped == 0) return {};
  plan.Leave(item->source,
             requests.fitting.empty()
                 ? "its requests no longer fit the signatures"
                 : std::format("{} of its {} requests no longer fit; the others were copied",
                               dropped, requests.count));
  plan.Skip(kWarmUpFile);
  return std::move(requests.fitting);
}

}  // namespace

ModelOutput::ModelOutput(const fs::path& in, const fs::path& signature, const fs::path& out,
                         bool force, Progress progress)
    : in_(in), source_(ResolvePath(in)), out_(out), force_(force), progress_(std::move(progress)) {
  WithWriteErrors(out_, [&] {
    target_ = Resolved(out_);
    companions_ = CompanionsOf(in_, source_.graph);
    // A part may be a link to somewhere else.
    for (const fs::path& part :
         {in_, signature, source_.graph, source_.signature, source_.variables, source_.assets}) {
      CheckApart(part);
      const bool is_folder_of_model = part == source_.variables || part == source_.assets;
      if (is_folder_of_model && !part.empty() && !std::ranges::contains(companions_, part)) {
        companions_.push_back(part);
      }
    }
    if (source_.graph.extension() == ".meta") {
      for (const fs::path& checkpoint : companions_) CheckApart(checkpoint);
    }
    // A file that was named by itself may lie beside an earlier output.
    std::erase_if(companions_, [&](const fs::path& companion) {
      return Resolved(companion.parent_path() / ".") / companion.filename() == target_;
    });
  });
}

void ModelOutput::CheckApart(const fs::path& part) const {
  if (part.empty() || part == "-") return;
  const fs::path resolved = Resolved(part);
  if (!Contains(target_, resolved) && !Contains(resolved, target_)) return;
  Fail(kUsage, "'{}' overlaps the input '{}', which is never changed; write elsewhere",
       out_.native(), part.native());
}

bool ModelOutput::IsFolderNamed() const { return !out_.has_filename() || fs::is_directory(out_); }

ModelSizes ModelOutput::InputSizes() const {
  ModelSizes sizes;
  sizes.AddGraph(source_.graph);
  for (const fs::path& companion : companions_) sizes.AddCompanion(companion, source_.graph);
  return sizes;
}

json::object ModelOutput::Write(Graph& graph, const Changes& changes) const {
  const std::string container(graph.Ask("container").at("container").as_string());
  return WithWriteErrors(out_, [&] {
    const bool names_file =
        FormatOfEnding(out_).has_value() || (fs::exists(out_) && !fs::is_regular_file(out_));
    const bool came_as_folder = container == kSavedModel || fs::is_directory(in_);
    const bool is_folder = IsFolderNamed() || (came_as_folder && !names_file);
    if (!is_folder && changes.needs && changes.must_shrink) {
      Fail(kUsage,
           "--serving writes a SavedModel, and '{}' is one file; name a folder, or use "
           "--freeze",
           out_.native());
    }
    const ModelSizes before = InputSizes();
    const bool has_folder = is_folder || IsSavedModelName(out_);
    // Asked first, so that the daemon cannot fail once the output is there.
    const json::object weights = has_folder && before.variables != 0
                                     ? DescribeWeights(graph, KeptKeys(changes.needs, is_folder))
                                     : json::object();
    json::object answer =
        is_folder ? WriteFolder(graph, container, changes) : WriteFile(graph, container);
    answer.erase("model");
    const fs::path folder = is_folder ? target_ : target_.parent_path();
    ModelSizes after = {.graph = answer.at("bytes").to_number<std::uint64_t>()};
    const fs::path file = folder / fs::path(std::string(answer.at("file").as_string())).filename();
    for (const fs::path& companion :
         has_folder ? CompanionsOf(folder, file) : std::vector<fs::path>()) {
      after.AddCompanion(companion, file);
    }
    ReportSizes(before, after, answer);
    if (after.variables != 0) answer.insert(weights.begin(), weights.end());
    return answer;
  });
}

void ModelOutput::CheckTakesFrozenGraph() const {
  if (WithWriteErrors(out_, [&] { return IsFolderNamed(); }) || IsSavedModelName(out_)) {
    Fail(kUsage,
         "--freeze writes one GraphDef, and '{}' stands for a folder; name a file such as "
         "frozen.pb",
         out_.native());
  }
  if (FormatOfEnding(out_).value_or("pb") != "pb") {
    Fail(kUsage,
         "--freeze writes a binary GraphDef; end '{}' in .pb, and convert it with "
         "`phasor export`",
         out_.native());
  }
}

json::object ModelOutput::WriteFrozen(Graph& graph, rpc::FrozenGraph::Reader frozen) const {
  std::string graph_def;
  Download(graph.handle().connection(), frozen.getFile(),
           [&](std::string_view bytes) { graph_def += bytes; });
  std::vector<FrozenValue> values;
  std::set<std::string> keys;
  for (const auto value : frozen.getValues()) {
    values.push_back({value.getNode(), value.getKey(), value.getSlice()});
    keys.insert(values.back().key);
  }
  const fs::path prefix = source_.CheckpointPrefix();
  if (!values.empty() && prefix.empty()) {
    Fail(kBadFile,
         "cannot freeze the variable '{}': there is no checkpoint beside '{}'; put the "
         "model's files together",
         values.front().node, source_.graph.native());
  }
  json::object answer = values.empty() ? json::object() : DescribeWeights(graph, keys);
  // One signature is left, and it holds them all.
  answer.erase("held_by");
  return WithWriteErrors(out_, [&] {
    const ModelSizes before = InputSizes();
    OutputFile file(out_);
    const auto write = [&file](std::string_view bytes) { file.Write(bytes); };
    std::uint64_t bytes = graph_def.size();
    if (values.empty()) {
      write(graph_def);
    } else {
      bytes = WriteFrozenGraph(graph_def, values, Checkpoint(prefix), write, progress_);
    }
    file.Commit();

    answer["file"] = out_.native();
    answer["bytes"] = bytes;
    CopyPlan plan;
    for (const fs::path& companion : companions_) {
      if (IsCheckpointOf(companion, source_.graph)) continue;
      const bool is_read = companion == source_.assets && frozen.getAssets().size() != 0;
      plan.Leave(companion,
                 is_read ? "the frozen graph reads it where it is" : "the output is one file");
    }
    plan.Report(answer);
    ReportSizes(before, {.graph = bytes}, answer);
    return answer;
  });
}

json::object ModelOutput::WriteFile(Graph& graph, std::string_view container) const {
  if (const auto format = FormatOfEnding(out_); format && format != "pb" && format != "pbtxt") {
    Fail(kUsage, "TensorFlow could not load '{}'; end its name in .pb or .pbtxt", out_.native());
  }
  json::object answer;
  if (IsSavedModelName(out_)) {
    // Its folder is one model, so the input's own would be changed.
    if (IsSavedModelName(source_.graph) &&
        Resolved(source_.graph.parent_path() / ".") == target_.parent_path()) {
      CheckApart(target_.parent_path());
    }
    answer = WriteSavedModelFile(graph, ExportParams(out_, kSavedModel), out_, in_, progress_);
  } else {
    answer = SaveGraph(graph, out_, container);
    CopyPlan plan;
    for (const fs::path& companion : companions_) plan.Leave(companion, "the output is one file");
    plan.Report(answer);
  }
  answer["file"] = out_.native();
  return answer;
}

CopyPlan ModelOutput::PlanCopies(const json::object& model) const {
  CopyPlan plan;
  for (const fs::path& companion : companions_) {
    const std::string name = companion.filename();
    if (IsSavedModelName(name) || name == "saved_model.cpb" || name == "fingerprint.pb") {
      plan.Leave(companion, "it describes the old graph");
    } else if (name == kKerasFile && !model.at("has_object_graph").as_bool()) {
      plan.Leave(companion, "it describes Keras layers, which a reshaped model does not have");
    } else if (fs::is_directory(in_) || std::ranges::contains(kSavedModelParts, name)) {
      plan.Take(companion, name);
    } else {
      plan.Leave(companion, "the input is one file, and not its folder");
    }
  }
  return plan;
}

json::object ModelOutput::WriteFolder(Graph& graph, std::string_view container,
                                      const Changes& changes) const {
  if (fs::exists(target_) && !fs::is_directory(target_)) {
    Fail(kBadFile, "'{}' is a file, but this model needs a folder; name another", out_.native());
  }
  fs::path parent = target_.parent_path();
  while (!fs::exists(parent)) parent = parent.parent_path();
  const Scratch scratch(parent);
  const fs::path draft = scratch.path() / "new";
  fs::create_directory(draft);

  const fs::path name = container == kSavedModel ? "saved_model.pb" : "graph.pb";
  json::object answer = SaveGraph(graph, draft / name, container);
  CopyPlan plan;
  if (container == kSavedModel) {
    const json::object& model = answer.at("model").as_object();
    plan = PlanCopies(model);
    for (const CopyPlan::Item& item : plan.items()) CheckApart(item.source);
    const std::string requests = changes.reshaped ? DropStaleRequests(plan, model) : "";
    if (changes.needs && !changes.needs->getAllAssets()) {
      LeaveUnusedAssets(model.at("assets").as_array(), plan);
    }
    const auto keys = KeptKeys(changes.needs, true);
    if (keys) WriteNeededVariables(source_, *keys, draft, plan, progress_);
    plan.CopyInto(draft, progress_);
    if (!requests.empty()) SaveText(draft / kWarmUpFile, requests);
  } else {
    SaveText(draft / kSignatureFile, JsonText(graph.Ask("signature").at("signature")) + "\n");
    for (const fs::path& companion : companions_) {
      if (companion == source_.signature) continue;
      plan.Leave(companion, "a bundle holds only a graph and its signature");
    }
  }
  CheckReplaceable(draft);
  scratch.Publish([&] {
    fs::create_directories(target_.parent_path());
    const fs::path old = scratch.path() / "old";
    const bool replaces = fs::exists(target_);
    if (replaces) fs::rename(target_, old);
    try {
      fs::rename(draft, target_);
    } catch (const fs::filesystem_error&) {
      if (replaces) fs::rename(old, target_);
      throw;
    }
  });
  answer["file"] = (out_ / name).native();
  plan.Report(answer);
  return answer;
}

void ModelOutput::CheckReplaceable(const fs::path& draft) const {
  if (!fs::exists(target_) || fs::is_empty(target_)) return;
  if (std::ranges::none_of(kGraphFiles, [&](auto name) { return fs::exists(target_ / name); })) {
    Fail(kBadFile, "the folder '{}' is not empty, and holds no model; name a new one",
         out_.native());
  }
  if (force_) return;
  const std::vector<fs::path> copied = FilesOfCopiedCheckpoint(target_, source_);
  for (const auto& entry : fs::recursive_directory_iterator(target_)) {
    if (entry.is_directory() && !entry.is_symlink()) continue;
    if (std::ranges::contains(copied, entry.path())) continue;
    const fs::path name = entry.path().lexically_relative(target_);
    const bool kept = HaveSameBytes(entry, draft / name);
    const bool rewritten =
        std::ranges::contains(kGraphFiles, name.native()) || name == kSignatureFile;
    if (kept || (rewritten && fs::exists(draft / name))) continue;
    // A copy of one of the input's files is not lost, even if this output leaves it behind.
    if (HaveSameBytes(entry, source_.graph.parent_path() / name)) continue;
    Fail(kBadFile,
         "the folder '{}' holds another model, whose '{}' would be lost; name a new folder, or "
         "give --force",
         out_.native(), name.native());
  }
}

}  // namespace phasor::client
