// `--freeze`: the signature in force as one GraphDef with no variables.
//
// An ordinary rewrite first leaves only that signature, and what it needs of the saver and the init
// op. Each variable then becomes the value that those two would give it.
#include <algorithm>
#include <format>
#include <set>

#include "engine/graph/state_writes.h"
#include "engine/rewrite/flow.h"
#include "engine/rewrite/frozen_file.h"
#include "engine/rewrite/handles.h"
#include "engine/rewrite/nodes.h"
#include "engine/rewrite/passes.h"
#include "engine/rewrite/resources.h"
#include "engine/rewrite/saver.h"
#include "engine/scratch_copy.h"
#include "engine/state.h"
#include "engine/tensorflow/constant.h"
#include "engine/tensorflow/loader_steps.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/signature_def.h"

namespace phasor {
namespace rewrite {
namespace {

/// A Const whose value the client writes in.
NewNode EmptyConstant(tf::DataType type) {
  const std::string dtype = tf::TypeAttr(type);
  return {"Const", tf::MakeDetails("", {{{"dtype", tf::AttrValue(dtype)}}})};
}

class Freezer {
 public:
  explicit Freezer(Job& job)
      : job_(job),
        draft_(job.draft),
        graph_(draft_.graph()),
        meta_graph_(job.claims.envelope().meta_graph_rest) {}

  FrozenNodes Run(std::string_view asset_folder, const Meter& meter) && {
    job_.claims.Erase([](const Claim&) { return true; });
    MakeInputs();
    MakeOutputs();
    FindLoaders();
    std::vector<VertexId> roots = NodesOf(nodes_.outputs);
    roots.append_range(restorers_);
    roots.append_range(starters_);
    OpenCalls(job_, roots);
    roots.append_range(NodesOf(nodes_.inputs));
    const std::vector<bool> used = Upstream(draft_, roots);
    draft_.ForEachNode([&](VertexId node) {
      if (!used[Index(node)]) draft_.Remove(node);
    });
    WriteAssetPaths(asset_folder);
    ReplaceRestores();
    ReplaceVariables();
    ClaimEnds();
    ClearDevices(job_);
    RunSafePasses(job_, meter);
    return std::move(nodes_);
  }

 private:
  /// In key order. The components of a sparse or ragged entry are numbered.
  std::vector<FrozenEnd> EndsOf(VertexKind kind) const {
    std::vector<FrozenEnd> ends;
    for (const VertexId entry : graph_.All(kind)) {
      const std::span<const Edge> edges = graph_.Edges(entry);
      for (std::size_t i = 0; i < edges.size(); ++i) {
        const std::string_view key = graph_.Name(entry);
        ends.push_back({edges.size() == 1 ? std::string(key) : std::format("{}_{}", key, i),
                        edges[i].endpoint()});
      }
    }
    std::ranges::stable_sort(ends, {}, &FrozenEnd::key);
    return ends;
  }

  void MakeInputs() {
    nodes_.inputs = EndsOf(VertexKind::kInput);
    std::vector<Job::Entry> cuts;
    for (const FrozenEnd& input : nodes_.inputs) {
      if (!draft_.Definition(input.tensor.vertex).op.starts_with("Placeholder")) {
        cuts.push_back({input.tensor});
      }
    }
    MakeCuts(job_, cuts);
    for (FrozenEnd& input : nodes_.inputs) input.tensor = AfterCuts(input.tensor);
  }

  Endpoint AfterCuts(Endpoint tensor) const {
    const auto cut = std::ranges::find(job_.cuts, tensor, &Job::Cut::tensor);
    return cut != job_.cuts.end() ? Endpoint{cut->placeholder, 0} : tensor;
  }

  /// Each output gets a node of its own, unless it has one by its key already.
  void MakeOutputs() {
    nodes_.outputs = EndsOf(VertexKind::kOutput);
    if (nodes_.outputs.empty()) {
      Refuse(ErrorKind::kUsage, "there is no output to freeze; name one with --keep");
    }
    for (auto& [key, tensor] : nodes_.outputs) {
      tensor = AfterCuts(tensor);
      const VertexId node = tensor.vertex;
      const auto type = tensor.port != kControlPort ? draft_.TypeOf(tensor) : std::nullopt;
      const bool has_own = tensor.port == 0 && draft_.Name(node) == key;
      if (!type || has_own) continue;
      std::vector<Endpoint> inputs = {tensor};
      if (draft_.Definition(node).op == "IdentityN" &&
          tensor.port < std::ssize(draft_.DataInputs(node))) {
        inputs = {draft_.Inputs(node)[tensor.port].endpoint()};
        for (const Endpoint other : draft_.CopyInputs(node)) {
          if (other != inputs.front()) inputs.push_back(ControlOn(draft_, other));
        }
      }
      tensor = {draft_.Add(AsNodeName(key), Identity(*type, ""), inputs), 0};
    }
  }

  void FindLoaders() {
    if (const VertexId op = Saver(draft_, meta_graph_).restore_op(); op != VertexId::kNone) {
      restorers_.push_back(op);
    }
    for (const std::string_view name : tf::ReadLoaderSteps(meta_graph_).init_ops) {
      const VertexId op = FindMentioned(graph_, name).vertex;
      if (draft_.Has(op)) starters_.push_back(op);
    }
    if (!starters_.empty()) return;
    for (const Tie& tie : FindInitializerTies(job_)) {
      if (!IsVariable(draft_.Definition(tie.node).op)) starters_.push_back(tie.needed);
    }
  }

  void WriteAssetPaths(std::string_view folder) {
    for (const auto& [tensor, file] : tf::AssetFiles(meta_graph_)) {
      const VertexId node = FindMentioned(graph_, tensor).vertex;
      if (!draft_.Has(node)) continue;
      const std::string path = std::format("{}/{}", folder, file);
      const std::string value = tf::StringTensor({}, {{std::string_view(path)}});
      draft_.Redefine(node, {"Const", tf::ConstDetails("", value)});
      draft_.SetInputs(node, {});
      nodes_.assets[node] = path;
    }
  }

  void ReplaceRestores() {
    if (restorers_.empty()) return;
    const auto readers = Saver(draft_, meta_graph_).FindReaders();
    if (!readers) {
      Refuse(ErrorKind::kUsage,
             "cannot freeze: the model's saver reads its checkpoint in a way of its own; use "
             "--serving instead");
    }
    TensorMap moved;
    for (const VertexId node : *readers) {
      const std::vector<SavedSlice> slices = *SlicesOf(draft_, node);
      for (std::int32_t port = 0; port < std::ssize(slices); ++port) {
        const VertexId value = draft_.Add(std::format("{}/value_{}", draft_.Name(node), port),
                                          EmptyConstant(slices[port].type));
        nodes_.restored[value] = slices[port];
        moved[{node, port}] = {value, 0};
      }
      draft_.Redefine(node, NoOp(""));
      draft_.SetInputs(node, {});
    }
    draft_.Rewire(moved);
    for (const VertexId node :
         draft_.Select([&](VertexId each) { return FillsDenseTable(each); })) {
      HideShapesOfInputs(node);
    }
  }

  bool FillsDenseTable(VertexId node) {
    if (draft_.Definition(node).op != "LookupTableImportV2" ||
        draft_.DataInputs(node).size() != 3) {
      return false;
    }
    const VertexId table = OriginOf(draft_, draft_.Inputs(node).front().source);
    return draft_.Definition(table).op.starts_with("MutableDenseHashTable");
  }

  /// A dense table is saved as matrices, which TensorFlow's import refuses if it knows their shape.
  void HideShapesOfInputs(VertexId node) {
    std::vector<Endpoint> inputs = draft_.CopyInputs(node);
    const std::string shape = tf::UnknownShapeAttr();
    for (Endpoint& input : std::span(inputs).subspan(1, 2)) {
      const std::string dtype = tf::TypeAttr(draft_.TypeOf(input).value_or(tf::DataType::kInvalid));
      const NewNode hidden = {"PlaceholderWithDefault",
                              tf::MakeDetails("", {{{"dtype", tf::AttrValue(dtype)},
                                                    {"shape", tf::AttrValue(shape)}}})};
      input = {draft_.Add(std::format("{}/rows", draft_.Name(node)), hidden, {&input, 1}), 0};
    }
    draft_.SetInputs(node, inputs);
  }

  /// By resource, the last assignment that a loader runs. All of them become NoOps.
  std::map<std::string, Endpoint> TakeAssignedValues() {
    const std::vector<bool> serves = Upstream(draft_, NodesOf(nodes_.outputs));
    std::map<std::string, Endpoint> values;
    for (const std::vector<VertexId>* ops : {&restorers_, &starters_}) {
      const std::vector<bool> runs = Upstream(draft_, *ops);
      const std::vector<std::uint32_t> readers = CountDataReaders();
      std::set<std::string> assigned;
      for (const VertexId node : draft_.Select([&](VertexId each) {
             return runs[Index(each)] && !serves[Index(each)] && readers[Index(each)] == 0 &&
                    OverwritesVariable(draft_.Definition(each).op) &&
                    draft_.DataInputs(each).size() == 2;
           })) {
        const VertexId variable = OriginOf(draft_, draft_.Inputs(node)[0].source);
        const std::string key = ResourceKey(draft_.Definition(variable), draft_.Name(variable));
        // A second assignment stays, and is refused as a write.
        if (!IsVariable(draft_.Definition(variable).op) || !assigned.insert(key).second) continue;
        values[key] = draft_.Inputs(node)[1].endpoint();
        std::vector<Endpoint> awaited = draft_.CopyInputs(node);
        awaited.erase(awaited.begin(), awaited.begin() + 2);
        draft_.Redefine(node, NoOp(""));
        draft_.SetInputs(node, awaited);
      }
    }
    return values;
  }

  std::vector<std::uint32_t> CountDataReaders() const {
    std::vector<std::uint32_t> readers(draft_.capacity());
    draft_.ForEachNode([&](VertexId node) {
      for (const Edge& input : draft_.DataInputs(node)) ++readers[Index(input.source)];
    });
    return readers;
  }

  /// True if computing the value at each run gives what computing it once, at loading, did.
  bool IsRepeatable(Endpoint value, VertexId variable) {
    bool repeatable = true;
    Walk<VertexId> walk(draft_.capacity());
    walk.AddOnce(value.vertex);
    WalkUpstream(draft_, walk, [&](VertexId node) {
      const std::string_view op = draft_.Definition(node).op;
      repeatable &= node != variable && (draft_.TraitsOf(node).effect == Effect::kNone ||
                                         IsVariable(op) || op == "ReadVariableOp");
    });
    return repeatable;
  }

  void ReplaceVariables() {
    const std::map<std::string, Endpoint> values = TakeAssignedValues();
    std::map<VertexId, FormerVariable> variables;
    std::vector<VertexId> valueless;
    for (const VertexId node :
         draft_.Select([&](VertexId each) { return IsVariable(draft_.Definition(each).op); })) {
      const tf::Definition old = draft_.Definition(node);
      const auto type = old.Find("dtype").value_or(tf::AttrValue()).Type();
      const FormerVariable& variable =
          variables[node] = {draft_.Name(node), type.value_or(tf::DataType::kInvalid),
                             old.Find("shape").value_or(tf::AttrValue()), old.op != "VarHandleOp"};
      const auto value = values.find(ResourceKey(old, variable.name));
      if (value == values.end()) {
        valueless.push_back(node);
        continue;
      }
      VertexId source = value->second.vertex;
      while (draft_.Definition(source).op == "Identity" && !draft_.DataInputs(source).empty()) {
        source = draft_.Inputs(source).front().source;
      }
      if (const auto slice = nodes_.restored.find(source); slice != nodes_.restored.end()) {
        nodes_.restored[node] = slice->second;
        draft_.Redefine(node, EmptyConstant(variable.type));
        draft_.SetInputs(node, {});
      } else if (IsRepeatable(value->second, node)) {
        draft_.Redefine(node, Identity(variable.type, ""));
        draft_.SetInputs(node, {&value->second, 1});
      } else {
        Refuse(ErrorKind::kInUse,
               "cannot freeze the variable '{}': loading the model gives it a value that may "
               "differ each time; use --serving instead",
               variable.name);
      }
    }
    ReadValuesInPlaceOfHandles(draft_, variables);
    if (valueless.empty()) return;
    Refuse(ErrorKind::kUsage,
           "cannot freeze the variable '{}': no checkpoint gives its value; freeze a SavedModel, "
           "or a .meta file that lies beside its checkpoint",
           draft_.Name(valueless.front()));
  }

  /// What is left of the loaders' work becomes the initializers.
  void ClaimEnds() {
    const auto writers_above = [&](const std::vector<VertexId>& ops) {
      const std::vector<bool> runs = Upstream(draft_, ops);
      return draft_.Select(
          [&](VertexId node) { return runs[Index(node)] && ChangesState(draft_, node); });
    };
    nodes_.initializers = writers_above(restorers_);
    const std::vector<VertexId> restored_first = nodes_.initializers;
    for (const VertexId node : writers_above(starters_)) {
      if (std::ranges::contains(restored_first, node)) continue;
      std::vector<Endpoint> inputs = draft_.CopyInputs(node);
      for (const VertexId first : restored_first) inputs.push_back(ControlOf(first));
      draft_.SetInputs(node, inputs);
      nodes_.initializers.push_back(node);
    }
    std::vector<Claim> claims;
    for (const auto& nodes :
         {NodesOf(nodes_.outputs), NodesOf(nodes_.inputs), nodes_.initializers}) {
      for (const VertexId node : nodes) {
        claims.push_back({ControlOf(node), {"the report names it"}, Claim::Strength::kTarget});
      }
    }
    for (const FrozenEnd& end : nodes_.outputs) {
      claims.push_back({end.tensor, {"it is an output"}, Claim::Strength::kTarget});
    }
    job_.claims.AddFirst(claims);
  }

  Job& job_;
  Draft& draft_;
  const Graph& graph_;
  std::string_view meta_graph_;
  /// The restore op, and the ops that a loader runs after it.
  std::vector<VertexId> restorers_;
  std::vector<VertexId> starters_;
  FrozenNodes nodes_;
};

}  // namespace
}  // namespace rewrite

FrozenGraph Freeze(Engine& engine, const RewriteOptions& options, std::string_view asset_folder) {
  Rewrite narrowed = rewrite::Plan(engine, options, rewrite::ChooseMode(engine, options, true));
  Engine copy = ScratchCopy(engine);
  OrRefuse(copy.Apply(narrowed.edit.bytes()));

  FrozenGraph frozen = {.report = std::move(narrowed.report)};
  const RewriteOptions no_options;
  rewrite::Job job(copy.state().graph, no_options, {.serving = true, .freezes = true});
  job.inlines_initializers = true;
  const rewrite::FrozenNodes nodes = rewrite::Freezer(job).Run(asset_folder, engine.state().meter);
  rewrite::WriteFrozenFile(job, nodes, frozen);
  rewrite::ReportFrozenFile(engine.state().graph, options.report_limit, frozen);
  return frozen;
}

}  // namespace phasor
