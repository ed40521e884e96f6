#include "engine/diff/model_diff.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "engine/base/sorted.h"
#include "engine/diff/build_details.h"
#include "engine/diff/served_diff.h"
#include "engine/diff/shared_state.h"
#include "engine/diff/twin_signatures.h"
#include "engine/graph/scan.h"
#include "engine/graph/side_by_side.h"
#include "engine/graph/state_writes.h"
#include "engine/lineage/weights.h"
#include "engine/progress.h"
#include "engine/scratch_copy.h"
#include "engine/served/served.h"
#include "engine/served/value_graph.h"
#include "engine/tensorflow/loader_steps.h"

namespace phasor {
namespace {

using served::EntryPoint;
using served::Model;

constexpr std::string_view kTopLevelNode = "top-level node";
/// An entry of `other_changes` that begins with one of these does not set `served_differs`: serving
/// does not see that part, or sees it only through nodes that are compared anyway.
constexpr auto kUnservedParts = std::to_array<std::string_view>(
    {"object '", "uncalled function '", "collection '", "asset '", "the saver ",
     "the registered gradients ", "signature '__saved_model_", kTopLevelNode});

bool ListsNodes(const GraphDiff& diff) {
  return !diff.added.empty() || !diff.removed.empty() || !diff.changed.empty();
}

/// Whether an Identity or an IdentityN was added or removed.
bool ListsIdentity(const GraphDiff& diff, const Graph& before, const Graph& after) {
  const auto lists = [](const Graph& graph, const std::vector<std::string>& names) {
    return std::ranges::any_of(names, [&](const std::string& name) {
      return graph.Definition(graph.Find(VertexKind::kNode, name)).op.starts_with("Identity");
    });
  };
  return lists(before, diff.removed) || lists(after, diff.added);
}

bool HasControlEdges(const Graph& graph) {
  bool found = false;
  ForEachNode(graph, [&](VertexId node) {
    found |= graph.DataInputs(node).size() < graph.Inputs(node).size();
  });
  return found;
}

std::uint32_t CountPhases(EngineState& state) {
  Settle(state);
  std::uint32_t phases = 0;
  for (const VertexId id : state.graph.All(VertexKind::kReplacement)) {
    phases = std::max<std::uint32_t>(phases, state.readiness.Of(id).passes);
  }
  return phases;
}

/// The Const that holds the object graph once more, with each variable's name, for checkpoints.
bool IsCopyOfObjects(const Graph& graph, VertexId save_op, VertexId node) {
  return graph.Definition(node).op == "Const" && graph[node].reader_count == 1 &&
         graph[graph[node].first_reader].reader == save_op;
}

class ModelComparison {
 public:
  ModelComparison(Engine& before, Engine& after)
      : before_(before),
        after_(after),
        old_model_(served::ModelOf(before)),
        model_(served::ModelOf(after)),
        has_entries_(!old_model_.entries().empty() || !model_.entries().empty()) {}

  ModelDiff Run() && {
    diff_.changed_weights = ChangedWeights(old_model_.graph(), model_.graph());
    diff_.changed_assets = ChangedAssets(old_model_.graph(), model_.graph());
    diff_.phases = {CountPhases(before_.state()), CountPhases(after_.state())};
    const GraphDiff top = Diff(before_, after_);
    static_cast<GraphDiff&>(diff_) = top;
    const bool is_flat = !has_entries_ && old_model_.graph().Count(VertexKind::kFunction) == 0 &&
                         model_.graph().Count(VertexKind::kFunction) == 0;
    is_flat ? CompareFlat() : CompareServed(top);
    if (LacksWeights(old_model_.graph()) || LacksWeights(model_.graph())) {
      diff_.other_changes.emplace_back("the weights may differ: their files are missing");
    }
    diff_.served_differs = ServedDiffers();
    return std::move(diff_);
  }

 private:
  GraphDiff Compare(const EntryPoint& old_entry, const EntryPoint& entry) {
    if (!old_graphs_ || !graphs_) {
      // If both models name their resources alike, the names can tell apart two with equal
      // contents.
      keep_names_ =
          old_graphs_.emplace(before_).ResourceNames() == graphs_.emplace(after_).ResourceNames();
    }
    served::ServedGraph old_graph;
    served::ServedGraph graph;
    RunSideBySide(
        old_model_.graph(), model_.graph(),
        [&] { old_graph = old_graphs_->Build(old_entry, !has_entries_, keep_names_); },
        [&] { graph = graphs_->Build(entry, !has_entries_, keep_names_); });
    GraphDiff diff = DiffServed(old_graph, graph);
    if (!diff.changed_outputs.empty() && ListsIdentity(diff, old_graph.graph(), graph.graph())) {
      served::BypassIdentities(old_graph);
      served::BypassIdentities(graph);
      GraphDiff values = DiffServed(old_graph, graph);
      diff.kept_outputs = std::move(values.kept_outputs);
      diff.changed_outputs = std::move(values.changed_outputs);
    }
    if (model_.entries().size() > 1) changed_writes_.Add(old_model_, old_graph, model_, graph);
    return diff;
  }

  /// An output is changed only if both comparisons say so. The causes are those of `first`.
  void JudgeOutputs(GraphDiff first, const GraphDiff& second) {
    std::set<std::string> kept(std::from_range, first.kept_outputs);
    kept.insert_range(second.kept_outputs);
    std::erase_if(first.changed_outputs,
                  [&](const Difference& output) { return kept.contains(output.target); });
    diff_.changed_outputs = std::move(first.changed_outputs);
    diff_.kept_outputs.clear();
    for (const VertexId output : model_.graph().All(VertexKind::kOutput)) {
      std::string target = std::format("@{}", model_.graph().Name(output));
      if (kept.contains(target)) diff_.kept_outputs.push_back(std::move(target));
    }
  }

  void CompareFlat() {
    NameLayers(served::ServedGraphOf(after_), diff_.changes);
    if (diff_.changed_outputs.empty()) return;
    if (!HasControlEdges(old_model_.graph()) && !HasControlEdges(model_.graph()) &&
        !ListsIdentity(diff_, old_model_.graph(), model_.graph())) {
      return;
    }
    JudgeOutputs(diff_, Compare(old_model_.main(), model_.main()));
  }

  void CompareServed(const GraphDiff& top) {
    const bool in_force = old_model_.main().in_force && model_.main().in_force;
    diff_.added = diff_.removed = diff_.changed = {};
    diff_.renamed.clear();
    diff_.changes.clear();
    const bool same = in_force && !ListsNodes(top) && top.renamed.empty() &&
                      top.changed_outputs.empty() && top.other_changes.empty();
    if (!same) {
      GraphDiff main = Compare(old_model_.main(), model_.main());
      TakeNodes(main);
      TakeCausesOfAnalyzers(main);
      if (in_force) {
        JudgeOutputs(std::move(main), top);
      } else {
        diff_.kept_outputs = std::move(main.kept_outputs);
        diff_.changed_outputs = std::move(main.changed_outputs);
      }
    }
    CompareSignatures();
    for (SignatureDiff& signature : diff_.signatures) ReviewKeptOutputs(signature);
    SortNodeLists();
    NoteTopLevel(top);
  }

  void TakeNodes(const GraphDiff& part) {
    diff_.added.append_range(part.added);
    diff_.removed.append_range(part.removed);
    diff_.changed.append_range(part.changed);
    diff_.changes.append_range(part.changes);
    for (const Rename& rename : part.renamed) {
      (has_entries_ && rename.name_is_reused ? diff_.renumbered : diff_.renamed).push_back(rename);
    }
  }

  // An analyzer's result is stored by its fingerprint, so that alone says whether it is kept.
  void TakeCausesOfAnalyzers(const GraphDiff& main) {
    std::map<std::string_view, const Difference*> inner;
    for (const Difference& analyzer : main.changed_analyzers) inner[analyzer.target] = &analyzer;
    for (Difference& analyzer : diff_.changed_analyzers) {
      if (const auto found = inner.find(analyzer.target); found != inner.end()) {
        analyzer = *found->second;
      }
    }
  }

  void SortNodeLists() {
    for (auto* names : {&diff_.added, &diff_.removed, &diff_.changed}) SortUnique(*names);
    const auto sort_unique = [](auto& items, const auto& key) {
      std::ranges::stable_sort(items, {}, key);
      items.erase(std::ranges::unique(items, {}, key).begin(), items.end());
    };
    sort_unique(diff_.renamed, &Rename::from);
    sort_unique(diff_.renumbered, &Rename::from);
    sort_unique(diff_.changes,
                [](const NodeChange& change) { return std::tie(change.node, change.attribute); });
  }

  bool HaveSameFingerprints(std::span<const served::Port> old_ports,
                            std::span<const served::Port> ports) {
    return std::ranges::equal(old_ports, ports, [&](const auto& then, const auto& now) {
      return then.name == now.name && before_.state().fingerprints.Of(then.tensors) ==
                                          after_.state().fingerprints.Of(now.tensors);
    });
  }

  static std::vector<std::string> OutputsOf(const EntryPoint* entry) {
    if (entry == nullptr) return {};
    if (!entry->functions.empty()) return {"@" + entry->key};
    std::vector<std::string> targets;
    targets.reserve(entry->outputs.size());
    for (const served::Port& output : entry->outputs) targets.push_back("@" + output.name);
    return targets;
  }

  /// Whether the entry point computes the same as the main one, and so needs no comparison of its
  /// own.
  static bool IsLikeMain(Engine& engine, const EntryPoint& entry) {
    const Model& model = served::ModelOf(engine);
    if (!model.main().in_force || model.main().key == entry.key) return true;
    const EntryPoint* in_force = model.Find(model.main().key);
    return in_force != nullptr && AreTwins(engine.state(), *in_force, entry);
  }

  void CompareSignatures() {
    std::set<std::string_view> keys;
    for (const Model* model : {&old_model_, &model_}) {
      for (const EntryPoint& entry : model->entries()) keys.insert(entry.key);
    }
    const Verdicts main = VerdictsOf(diff_);
    for (const std::string_view key : keys) {
      const EntryPoint* then = old_model_.Find(key);
      const EntryPoint* now = model_.Find(key);
      const bool in_both = then != nullptr && now != nullptr;
      if (in_both && IsLikeMain(before_, *then) && IsLikeMain(after_, *now)) {
        AddSignature(key, then, now, main);
      } else if (!in_both || (then->functions.empty() && now->functions.empty() &&
                              HaveSameFingerprints(then->inputs, now->inputs) &&
                              HaveSameFingerprints(then->outputs, now->outputs))) {
        AddSignature(key, then, now, {});
      } else {
        const GraphDiff part = Compare(*then, *now);
        TakeNodes(part);
        AddSignature(key, then, now, VerdictsOf(part));
      }
    }
  }

  /// An output may change though its own served graph does not: another signature may write what
  /// it reads, or Python may map a function's arguments and results differently.
  void ReviewKeptOutputs(SignatureDiff& signature) {
    if (signature.kept_outputs.empty()) return;
    const EntryPoint& entry = *model_.Find(signature.key);
    const bool remapped =
        !entry.functions.empty() &&
        std::ranges::contains(diff_.other_changes, std::format("object '{}' changed", entry.key));
    if (!remapped && changed_writes_.empty()) return;
    std::optional<served::ServedGraph> graph;
    if (!changed_writes_.empty()) graph = graphs_->Build(entry, false, keep_names_);
    const bool is_main = !model_.main().in_force || model_.main().key == entry.key;
    std::erase_if(signature.kept_outputs, [&](const std::string& target) {
      Difference output = {.target = target};
      if (graph) output.causes = changed_writes_.SeenBy(*graph, target);
      if (!remapped && output.causes.empty()) return false;
      signature.changed_outputs.push_back(output);
      if (is_main && std::erase(diff_.kept_outputs, target) > 0) {
        diff_.changed_outputs.push_back(std::move(output));
      }
      return true;
    });
  }

  /// The changed outputs, by target.
  using Verdicts = std::map<std::string, Difference, std::less<>>;
  static Verdicts VerdictsOf(const GraphDiff& diff) {
    Verdicts verdicts;
    for (const Difference& output : diff.changed_outputs) verdicts.emplace(output.target, output);
    return verdicts;
  }

  void AddSignature(std::string_view key, const EntryPoint* then, const EntryPoint* now,
                    const Verdicts& changed) {
    using enum SignatureDiff::Presence;
    SignatureDiff& signature = diff_.signatures.emplace_back(
        std::string(key), then == nullptr ? kAdded : (now == nullptr ? kDropped : kBoth));
    std::set<std::string> old_outputs(std::from_range, OutputsOf(then));
    for (std::string& target : OutputsOf(now)) {
      const bool is_new = old_outputs.erase(target) == 0;
      if (const auto found = changed.find(target); found != changed.end()) {
        signature.changed_outputs.push_back(found->second);
      } else if (is_new) {
        signature.changed_outputs.push_back({.target = std::move(target)});
      } else {
        signature.kept_outputs.push_back(std::move(target));
      }
    }
    for (const std::string& target : old_outputs) {
      signature.changed_outputs.push_back({.target = target});
    }
  }

  /// Lists what the comparison of the top levels found, and nothing above accounts for.
  void NoteTopLevel(const GraphDiff& top) {
    constexpr std::size_t kMostListed = 10;
    const bool calls_explained = ListsNodes(diff_);
    std::size_t count = 0;
    const auto note = [&](const Model& model, const std::vector<std::string>& names,
                          const std::vector<std::string>& listed, std::string_view verdict) {
      if (names.empty()) return;
      const Graph& graph = model.graph();
      const VertexId save_op =
          FindMentioned(graph, tf::ReadLoaderSteps(model.envelope().meta_graph_rest).save_op)
              .vertex;
      const bool weights_listed = tf::WeightTable::Decode(model.envelope().weights).checkpoint ==
                                  tf::WeightTable::Checkpoint::kRead;
      for (const std::string& name : names) {
        const VertexId node = graph.Find(VertexKind::kNode, name);
        const bool calls = graph.Inputs(node).size() < graph[node].edge_count;
        const bool is_weight = graph.Text(graph.Find(VertexKind::kDigest, Endpoint{node, 0}))
                                   .starts_with(kVariablesPrefix);
        if (std::ranges::binary_search(listed, name) || (calls && calls_explained) ||
            (is_weight && weights_listed) || IsCopyOfObjects(graph, save_op, node)) {
          continue;
        }
        if (++count > kMostListed) continue;
        diff_.other_changes.push_back(std::format("{} '{}' {}", kTopLevelNode, name, verdict));
      }
    };
    note(model_, top.changed, diff_.changed, "changed");
    note(model_, top.added, diff_.added, "added");
    note(old_model_, top.removed, diff_.removed, "removed");
    if (count <= kMostListed) return;
    diff_.other_changes.push_back(
        std::format("{}s: {} more differ", kTopLevelNode, count - kMostListed));
  }

  bool ServedDiffers() const {
    const auto is_unserved = [](const std::string& change) {
      return std::ranges::any_of(kUnservedParts,
                                 [&](std::string_view part) { return change.starts_with(part); });
    };
    const auto differs = [](const SignatureDiff& signature) {
      return signature.presence != SignatureDiff::Presence::kBoth ||
             !signature.changed_outputs.empty();
    };
    return ListsNodes(diff_) || !diff_.changed_outputs.empty() ||
           !diff_.changed_analyzers.empty() || std::ranges::any_of(diff_.signatures, differs) ||
           !std::ranges::all_of(diff_.other_changes, is_unserved);
  }

  Engine& before_;
  Engine& after_;
  const Model& old_model_;
  const Model& model_;
  bool has_entries_;
  std::optional<served::ValueGraphs> old_graphs_;
  std::optional<served::ValueGraphs> graphs_;
  bool keep_names_ = true;
  ChangedWrites changed_writes_;
  ModelDiff diff_;
};

}  // namespace

ModelDiff DiffModels(Engine& before, Engine& after) {
  // An analyzer is kept only if its real fingerprint is, and that covers the details.
  const bool has_analyzers = after.state().graph.Count(VertexKind::kReplacement) != 0;
  const auto without_details = [&](Engine& engine, Engine& other) -> std::optional<Engine> {
    if (has_analyzers) return std::nullopt;
    const Batch batch = RemoveBuildDetails(served::ModelOf(engine), served::ModelOf(other));
    if (batch.empty()) return std::nullopt;
    Engine copy = ScratchCopy(engine);
    copy.SetCancelFlag(engine.state().meter.cancel);
    OrRefuse(copy.Apply(batch.bytes()));
    return copy;
  };
  std::optional<Engine> old_copy = without_details(before, after);
  std::optional<Engine> copy = without_details(after, before);
  return ModelComparison(old_copy ? *old_copy : before, copy ? *copy : after).Run();
}

}  // namespace phasor
