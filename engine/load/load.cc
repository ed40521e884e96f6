// A load puts everything that the file holds, and keeps for the log only the edits that changed
// something. Comparing is thus the same code as editing.
#include "engine/load/load.h"

#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>

#include "engine/graph/names.h"
#include "engine/load/layout.h"
#include "engine/load/load_counts.h"
#include "engine/load/load_signature.h"
#include "engine/load/parse_ahead.h"
#include "engine/progress.h"
#include "engine/scratch_copy.h"
#include "engine/tensorflow/wire.h"
#include "engine/transaction.h"

namespace phasor {
namespace {

class Loader {
 public:
  /// Without `logged`, the report gets no batch, and a failure is not undone.
  Loader(Engine& engine, std::string_view bytes, const LoadOptions& options, bool logged)
      : engine_(engine),
        state_(engine.state()),
        graph_(state_.graph),
        file_(OrRefuse(tf::ReadModelFile(bytes, options.choice))),
        options_(options),
        logged_(logged) {
    file_.envelope.weights = options.weights.Encode();
  }

  /// With `by_name`, it undoes the load and returns nullopt if counting by name would not be exact.
  std::optional<LoadReport> Run(const CountByName* by_name) {
    const std::vector<Replaced> before = ListReplaced();
    Transaction transaction(state_, ErrorKind::kBadFile, logged_);
    PutEnvelope();
    PutFunctions();
    options_.skip_invalid_edges ? PutNodes(WithoutInvalidEdges()) : PutNodes(file_.nodes);
    LoadSignature(engine_, file_, options_, nodes_, logged_ ? &report_.batch : nullptr);
    if (by_name != nullptr && !by_name->Suffices(graph_, report_, changed_)) return std::nullopt;
    if (!logged_ || !report_.batch.empty()) transaction.MarkEdited();
    transaction.Commit(options_.on_graph_whole);
    return Report(before);
  }

 private:
  struct Replaced {
    std::string tensor;
    Digest key;
  };

  template <typename Payload>
  void Record(EditTag tag, const Payload& payload) {
    if (logged_) Encode(tag, payload, report_.batch);
  }

  /// Returns false if the file has already defined this vertex.
  bool MarkSeen(VertexId id) {
    const auto index = static_cast<std::size_t>(id);
    if (index >= seen_.size()) seen_.resize(2 * index);
    const bool first = !seen_[index];
    seen_[index] = true;
    return first;
  }

  std::vector<std::string> Unseen(VertexKind kind, std::size_t seen_count) const {
    std::vector<std::string> names;
    if (graph_.Count(kind) == seen_count) return names;
    for (const VertexId id : graph_.All(kind)) {
      const auto index = static_cast<std::size_t>(id);
      if (index >= seen_.size() || !seen_[index]) names.push_back(NameOf(graph_, id));
    }
    return names;
  }

  void PutEnvelope() {
    if (graph_.envelope() == file_.envelope) return;
    const std::string encoded = file_.envelope.Encode();
    graph_.SetEnvelope(encoded);
    Record(EditTag::kSetEnvelope, std::string_view(encoded));
  }

  void PutFunctions() {
    std::size_t distinct = 0;
    for (const std::string_view function : file_.functions) {
      const auto [id, outcome] = state_.nodes.PutFunction(function);
      const bool first = MarkSeen(id);
      distinct += first ? 1 : 0;
      if (outcome == NodeEditor::Outcome::kSame) continue;
      if (!first) {
        Refuse(ErrorKind::kBadFile,
               "the library has two different functions named '{}'; rename one", graph_.Name(id));
      }
      Record(EditTag::kPutFunction, function);
    }
    for (const std::string_view name : Unseen(VertexKind::kFunction, distinct)) {
      state_.nodes.RemoveFunction(name);
      Record(EditTag::kRemoveFunction, name);
    }
  }

  /// The file's nodes without the inputs that name a missing one.
  std::vector<std::string_view> WithoutInvalidEdges() {
    tf::NodeParts node;
    boost::unordered_flat_set<std::string_view> names;
    for (const std::string_view node_def : file_.nodes) {
      tf::SplitNode(node_def, node);
      names.insert(node.name);
    }
    std::vector<std::string_view> node_defs = file_.nodes;
    for (std::string_view& node_def : node_defs) {
      tf::SplitNode(node_def, node);
      const std::size_t skipped = std::erase_if(node.inputs, [&](std::string_view input) {
        return !names.contains(TensorName::Parse(input).node);
      });
      if (skipped == 0) continue;
      report_.skipped_edges += skipped;
      tf::JoinNode(node.name, node.definition, node.inputs, mended_.emplace_back());
      node_def = mended_.back();
    }
    return node_defs;
  }

  void PutNode(const PreparedNode& node) {
    const auto [id, outcome] = state_.nodes.Put(node);
    if (!MarkSeen(id)) {
      Refuse(ErrorKind::kBadFile, "the file has two nodes named '{}'; rename one", node.name());
    }
    nodes_.push_back(id);
    if (outcome == NodeEditor::Outcome::kSame) return;
    ++(outcome == NodeEditor::Outcome::kAdded ? report_.added : report_.changed);
    if (outcome == NodeEditor::Outcome::kChanged) changed_.push_back(id);
    Record(EditTag::kPut, node.node_def);
  }

  void PutInTurn(std::span<const std::string_view> node_defs) {
    ParseAhead(graph_, node_defs, [this](const PreparedNode& node) { PutNode(node); });
  }

  /// Leaves the nodes listed as the file has them.
  void PutLaidOut(std::span<const std::string_view> node_defs,
                  std::span<const std::uint32_t> places) {
    std::vector<std::string_view> laid_out;
    laid_out.reserve(places.size());
    for (const std::uint32_t place : places) laid_out.push_back(node_defs[place]);
    PutInTurn(laid_out);
    const std::vector<VertexId> put = nodes_;
    for (std::size_t i = 0; i < places.size(); ++i) nodes_[places[i]] = put[i];
    graph_.Relist(nodes_);
  }

  void PutNodes(std::span<const std::string_view> node_defs) {
    graph_.Reserve(node_defs.size());
    nodes_.reserve(node_defs.size());
    // A logged load keeps the file's order, so that replaying the log gives the same ids.
    const std::vector<std::uint32_t> places =
        logged_ ? std::vector<std::uint32_t>() : PlanLayout(node_defs, state_.meter);
    places.empty() ? PutInTurn(node_defs) : PutLaidOut(node_defs, places);
    for (const std::string_view name : Unseen(VertexKind::kNode, node_defs.size())) {
      state_.nodes.Remove(name);
      Record(EditTag::kRemove, name);
      ++report_.removed;
    }
  }

  std::vector<Replaced> ListReplaced() {
    Settle(state_);
    std::vector<Replaced> replaced;
    for (const VertexId id : graph_.All(VertexKind::kReplacement)) {
      if (!state_.ledger.IsReplaced(id)) continue;
      replaced.push_back({NameOf(graph_, id), state_.fingerprints.KeyOf(id)});
    }
    return replaced;
  }

  LoadReport Report(const std::vector<Replaced>& before) {
    // The batch is already committed, so a cancellation must not keep the caller from logging it.
    const Uncancellable uncancellable(state_.meter);
    Settle(state_);
    for (const auto& [tensor, key] : before) {
      const VertexId now = state_.signature.Find(VertexKind::kReplacement, tensor);
      const bool renamed = now == VertexId::kNone && !state_.ledger.Holders(key).empty();
      if (!renamed && !state_.ledger.IsReplaced(now)) report_.stale.push_back(tensor);
    }
    report_.nodes = graph_.Count(VertexKind::kNode);
    report_.pending = CountPending(state_);
    return std::move(report_);
  }

  Engine& engine_;
  EngineState& state_;
  Graph& graph_;
  tf::ModelFile file_;
  const LoadOptions& options_;
  bool logged_;
  /// The nodes that have lost an invalid edge.
  std::deque<std::string> mended_;
  std::vector<bool> seen_;
  std::vector<VertexId> nodes_;
  std::vector<VertexId> changed_;
  LoadReport report_;
};

/// Runs `work`, and says where in `file` any damage is.
template <typename Work>
LoadReport LocatingDamage(std::string_view file, const Work& work) {
  try {
    return work();
  } catch (const tf::wire::Malformed& damage) {
    Refuse(ErrorKind::kBadFile, "the file is damaged at byte {}: {}; copy or save it again",
           damage.where() - file.data(), damage.problem());
  }
}

}  // namespace

LoadReport Load(Engine& engine, std::string_view file, const LoadOptions& options) {
  return LocatingDamage(file, [&] {
    const CountByName by_name(engine.state().graph);
    if (auto report = Loader(engine, file, options, true).Run(&by_name)) return std::move(*report);
    Engine before = ScratchCopy(engine);
    LoadReport report = Loader(engine, file, options, true).Run(nullptr).value();
    Engine after = ScratchCopy(engine);
    CountByDiff(before, after, report);
    return report;
  });
}

LoadReport LoadInto(Engine& empty, std::string_view file, const LoadOptions& options) {
  return LocatingDamage(file,
                        [&] { return Loader(empty, file, options, false).Run(nullptr).value(); });
}

LoadedGraph LoadNew(std::string_view file, const LoadOptions& options) {
  Engine engine;
  LoadReport report = LoadInto(engine, file, options);
  return {std::move(engine), std::move(report)};
}

}  // namespace phasor
