#include "protocol/client/output/model.h"

#include <algorithm>
#include <format>

#include "protocol/client/output/file.h"
#include "protocol/client/output/saved_model_file.h"
#include "protocol/client/output/warm_up.h"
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

json::object ModelOutput::Write(Graph& graph, bool reshaped) const {
  const std::string container(graph.Ask("status").at("container").as_string());
  return WithWriteErrors(out_, [&] {
    const bool names_folder = !out_.has_filename() || fs::is_directory(out_);
    const bool names_file =
        FormatOfEnding(out_).has_value() || (fs::exists(out_) && !fs::is_regular_file(out_));
    const bool came_as_folder = container == kSavedModel || fs::is_directory(in_);
    json::object answer = names_folder || (came_as_folder && !names_file)
                              ? WriteFolder(graph, container, reshaped)
                              : WriteFile(graph, container);
    answer.erase("model");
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
                                      bool reshaped) const {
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
    const std::string requests = reshaped ? DropStaleRequests(plan, model) : "";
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
  for (const auto& entry : fs::recursive_directory_iterator(target_)) {
    const fs::path name = entry.path().lexically_relative(target_);
    const bool kept =
        entry.is_directory() ? fs::is_directory(draft / name) : HaveSameBytes(entry, draft / name);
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
