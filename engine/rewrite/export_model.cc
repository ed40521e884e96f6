// A graph as a SavedModel that TensorFlow can load and serve.
#include <algorithm>
#include <format>
#include <map>
#include <ranges>
#include <set>

#include "engine/graph/names.h"
#include "engine/lineage/checkpoint_keys.h"
#include "engine/rewrite/flow.h"
#include "engine/rewrite/nodes.h"
#include "engine/rewrite/outside_files.h"
#include "engine/rewrite/passes.h"
#include "engine/rewrite/resources.h"
#include "engine/state.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/model_edits.h"
#include "engine/tensorflow/signature_def.h"
#include "engine/tensorflow/wire.h"

namespace phasor {
namespace rewrite {
namespace {

/// Gives a graph whose file had no signature the one in force, and an init op for its tables.
class ServingMaker {
 public:
  ServingMaker(Job& job, bool bound, std::string& meta_graph)
      : job_(job),
        draft_(job.draft),
        graph_(draft_.graph()),
        bound_(bound),
        meta_graph_(meta_graph),
        needed_(draft_.capacity()) {}

  /// An init op is appended to `graph_def`.
  void Run(std::string& graph_def) {
    AddOutputs();
    for (const VertexId entry : graph_.All(VertexKind::kInput)) {
      for (const Edge& edge : graph_.Edges(entry)) {
        Add(tf::Mention::Role::kInput, graph_.Name(entry), edge.endpoint());
      }
    }
    FollowInputs([&](VertexId placeholder) {
      Add(tf::Mention::Role::kInput, draft_.Name(placeholder), {placeholder, 0});
    });
    meta_graph_ = tf::AddToSignature(tf::WithEmptySignature(meta_graph_, kKey), kKey, entries_);
    if (!tf::HasInitOp(meta_graph_)) AddInitOp(graph_def);
  }

 private:
  static constexpr std::string_view kKey = "serving_default";

  void Add(tf::Mention::Role role, std::string_view name, Endpoint tensor) {
    std::string key(name);
    for (int i = 1; !keys_.emplace(role, key).second; ++i) key = std::format("{}_{}", name, i);
    const tf::DataType type = draft_.TypeOf(tensor).value_or(tf::DataType::kInvalid);
    entries_.push_back({role, std::move(key), {draft_.Name(tensor), type, draft_.ShapeOf(tensor)}});
  }

  bool TrainsOrSaves(VertexId node) {
    if (draft_.TraitsOf(node).effect != Effect::kWrites) return false;
    const tf::Definition definition = draft_.Definition(node);
    if (definition.op.starts_with("Save")) return true;
    if (draft_.library().WritesOnlyWith(definition, LeavesStateAlone)) return false;
    return std::ranges::any_of(draft_.DataInputs(node), [&](const Edge& input) {
      const bool is_variable = IsVariable(draft_.Definition(OriginOf(draft_, input.source)).op);
      return is_variable || draft_.IsRef(input.endpoint());
    });
  }

  /// A derived signature has every unread node. Serving leaves out those that cannot be fetched,
  /// or whose fetch would change or save the variables.
  void AddOutputs() {
    const bool derived = graph_.settings().signature_pinned == 0;
    const std::vector<Enclosure> enclosures = FindEnclosures(draft_);
    const std::vector<bool> writes =
        Downstream(draft_, draft_.Select([&](VertexId node) { return TrainsOrSaves(node); }));
    for (const VertexId entry : graph_.All(VertexKind::kOutput)) {
      for (const Edge& edge : graph_.Edges(entry)) {
        const std::size_t node = Index(edge.source);
        if (edge.port == kControlPort) continue;
        if (derived && (writes[node] || enclosures[node] != Enclosure::kNone)) continue;
        Add(tf::Mention::Role::kOutput, graph_.Name(entry), edge.endpoint());
        needed_.AddOnce(edge.source);
      }
    }
  }

  /// Walks up to the inputs, and reports each other Placeholder on the way.
  template <typename Unfed>
  void FollowInputs(const Unfed& unfed) {
    needed_.Run([&](VertexId node) {
      const auto is = [&](VertexKind kind) {
        return graph_.Find(kind, Endpoint{node, 0}) != VertexId::kNone;
      };
      if (bound_ && is(VertexKind::kReplacement)) return;
      const bool is_placeholder = draft_.ClassOf(node) == tf::OpClass::kPlaceholder;
      if (is(VertexKind::kFeed) && !in_init_op_) return;
      if (is_placeholder) unfed(node);
      if (IsVariable(draft_.Definition(node).op) && !tf::HasSaver(meta_graph_)) {
        Refuse(ErrorKind::kUsage,
               "a SavedModel of this graph would have no value for the variable '{}'; export the "
               ".meta file that lies beside its checkpoint, or freeze the graph first",
               draft_.Name(node));
      }
      for (const Edge& input : draft_.Inputs(node)) needed_.AddOnce(input.source);
    });
  }

  std::vector<std::string> ResourcesSetBy(VertexId initializer) {
    const std::span<const Edge> inputs = draft_.DataInputs(initializer);
    if (inputs.empty()) return {};
    return ResourcesNamedBy(draft_, OriginOf(draft_, inputs.front().source));
  }

  void AddInitOp(std::string& graph_def) {
    in_init_op_ = true;
    std::vector<Tie> ties = FindInitializerTies(job_);
    // The init op runs after the saver, and must not overwrite what that restored.
    std::set<std::string> restored;
    for (const auto& [holder, keys] : FindRestoredKeys(graph_)) {
      restored.insert_range(ResourcesNamedBy(draft_, holder));
    }
    std::erase_if(ties, [&](const Tie& tie) {
      return std::ranges::any_of(ResourcesSetBy(tie.needed),
                                 [&](const std::string& key) { return restored.contains(key); });
    });
    std::vector<Endpoint> initializers;
    for (std::size_t before = ties.size() + 1; ties.size() < before;) {
      before = ties.size();
      std::erase_if(ties, [&](const Tie& tie) {
        if (!needed_.Reached(tie.node)) return false;
        initializers.push_back(ControlOf(tie.needed));
        needed_.AddOnce(tie.needed);
        return true;
      });
      FollowInputs([&](VertexId placeholder) {
        Refuse(ErrorKind::kNotReady,
               "an initializer needs '{}', which no loader would feed; replace it with a value, "
               "and export with --bound",
               draft_.Name(placeholder));
      });
    }
    if (initializers.empty()) return;
    const VertexId init = draft_.Add("init_op", NoOp(""), initializers);
    tf::wire::AppendBytesField(tf::GraphField::kNode, draft_.Write(init), graph_def);
    meta_graph_ = tf::WithInitOp(meta_graph_, draft_.Name(init));
  }

  Job& job_;
  Draft& draft_;
  const Graph& graph_;
  bool bound_;
  std::string& meta_graph_;
  Walk<VertexId> needed_;
  std::set<std::pair<tf::Mention::Role, std::string>> keys_;
  std::vector<tf::SignatureEntry> entries_;
  bool in_init_op_ = false;
};

void RequireNodes(const Draft& draft, const tf::ServingSignature& signature) {
  for (const auto* entries : {&signature.inputs, &signature.outputs}) {
    for (const tf::NamedTensors& entry : *entries) {
      for (const std::string& tensor : entry.tensors) {
        if (draft.Find(TensorName::Parse(tensor).node) != VertexId::kNone) continue;
        Refuse(ErrorKind::kUnknownNode,
               "the file's signature '{0}' names '{1}', which is not in the graph; put that node "
               "back, or rewrite with --drop-signature {0}",
               signature.key, tensor);
      }
    }
  }
}

/// Makes an asset of each file that the init op opens by its path. Returns the paths, by asset.
std::map<std::string, std::string> AdoptOutsideFiles(std::string_view graph_def,
                                                     std::string& meta_graph) {
  std::map<std::string, std::string> assets = tf::AssetFiles(meta_graph);
  const std::set<std::string> taken(std::from_range, std::views::values(assets));
  std::map<std::string, std::string> paths;
  for (const auto& [tensor, path] : FindOutsideFiles(graph_def, meta_graph)) {
    const std::string stem = path.substr(path.rfind('/') + 1);
    if (stem.empty() || stem == "." || stem == "..") continue;
    std::string name = stem;
    for (int i = 1; taken.contains(name) || paths.try_emplace(name, path).first->second != path;
         ++i) {
      name = std::format("{}_{}", stem, i);
    }
    assets[tensor] = name;
  }
  if (!paths.empty()) meta_graph = tf::WithAssets(meta_graph, assets);
  return paths;
}

void AddFilesOf(std::string_view meta_graph, ExportedModel& model) {
  model.needs_variables |= tf::HasSaver(meta_graph) || tf::HasObjectGraph(meta_graph);
  for (const auto& [tensor, file] : tf::AssetFiles(meta_graph)) model.assets.push_back(file);
}

}  // namespace
}  // namespace rewrite

ExportedModel ExportSavedModel(Engine& engine, std::string graph_def, bool bound) {
  const Graph& graph = engine.state().graph;
  const RewriteOptions options = {.passes = {"prune"}};
  rewrite::Job job(graph, options);
  tf::Envelope envelope = graph.envelope();
  std::string& meta_graph = envelope.meta_graph_rest;

  std::map<std::string, std::string> asset_paths;
  if (envelope.container != tf::Container::kSavedModel) {
    meta_graph = tf::WithDefaultTag(meta_graph);
    if (!tf::HasServingSignature(meta_graph) && graph.Count(VertexKind::kOutput) != 0) {
      rewrite::ServingMaker(job, bound, meta_graph).Run(graph_def);
    }
    // An object graph finds its assets by their places in the list.
    if (!tf::HasObjectGraph(meta_graph))
      asset_paths = rewrite::AdoptOutsideFiles(graph_def, meta_graph);
  }
  if (tf::HasObjectGraph(meta_graph) && tf::HasServingSignature(meta_graph)) {
    const bool edited =
        envelope.saved_nodes != 0 && !rewrite::AgreesWithObjectGraph(job.draft, envelope);
    if (edited || (bound && graph.Count(VertexKind::kReplacement) != 0)) {
      meta_graph = tf::WithoutObjectGraph(meta_graph);
      rewrite::RefuseAnonymousTables(job.draft);
    }
  }

  ExportedModel model = {.bytes = tf::Wrap(graph_def, envelope, tf::Container::kSavedModel),
                         .asset_paths = std::move(asset_paths),
                         .has_object_graph = tf::HasObjectGraph(meta_graph)};
  for (const std::string& key : tf::SignatureKeys(meta_graph)) {
    if (key.empty()) continue;
    model.signatures.push_back(*tf::ChooseSignature(meta_graph, key));
    rewrite::RequireNodes(job.draft, model.signatures.back());
  }
  rewrite::AddFilesOf(meta_graph, model);
  for (const tf::wire::Field& field : tf::wire::Fields(envelope.saved_model_rest)) {
    if (field.IsBytes(tf::SavedModelField::kMetaGraph)) rewrite::AddFilesOf(field.bytes, model);
  }
  return model;
}

}  // namespace phasor
