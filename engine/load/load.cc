// A load puts everything that the file holds, and keeps for the log only the edits that changed
// something. Comparing is thus the same code as editing.
#include "engine/load/load.h"

#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>

#include "engine/graph/names.h"
#include "engine/load/derive_signature.h"
#include "engine/load/layout.h"
#include "engine/load/node_conveyor.h"
#include "engine/prefetch.h"
#include "engine/progress.h"
#include "engine/questions/describe.h"
#include "engine/tensorflow/wire.h"
#include "engine/transaction.h"

namespace phasor {
namespace {

void PrefetchEnds(const Graph& graph, std::span<const End> ends) {
  constexpr std::size_t kGap = 8;
  if (ends.size() <= 3 * kGap) return;
  graph.PrefetchVertex(ends[3 * kGap].tensor.vertex);
  graph.PrefetchParts(ends[2 * kGap].tensor.vertex);
  const auto [kind, tensor] = ends[kGap];
  graph.PrefetchSlot(Graph::HashOf(kind, graph.Name(tensor.vertex)));
  if (kind == VertexKind::kInput) graph.PrefetchSlot(Graph::HashOf(VertexKind::kFeed, tensor));
}

class Loader {
 public:
  /// Without `logged`, the report gets no batch, and a failure is not undone.
  Loader(Engine& engine, std::string_view bytes, const LoadOptions& options, bool logged)
      : engine_(engine),
        state_(engine.state()),
        graph_(state_.graph),
        file_(OrRefuse(tf::ReadModelFile(bytes, options.choice))),
        options_(options),
        logged_(logged) {}

  LoadReport Run() {
    const std::vector<Replaced> before = ListReplaced();
    std::optional<Signature> signature = options_.signature;
    const bool was_pinned = graph_.settings().signature_pinned != 0;
    const bool pinned = signature || (was_pinned && !options_.derive_signature);
    if (!signature && pinned) signature = GetSignature(engine_);

    Transaction transaction(state_, ErrorKind::kBadFile, logged_);
    PutEnvelope();
    PutFunctions();
    options_.skip_invalid_edges ? PutNodes(WithoutInvalidEdges()) : PutNodes(file_.nodes);
    if (pinned != was_pinned) {
      graph_.EditSettings().signature_pinned = pinned ? 1 : 0;
      Record(EditTag::kPinSignature, std::uint64_t{graph_.settings().signature_pinned});
    }
    if (!signature) {
      DerivedSignature derived = DeriveSignature(graph_, nodes_, file_.signature);
      Declare(derived.ends);
      signature = std::move(derived.rest);
    }
    AddFileDigests(graph_, file_, options_, *signature);
    PutSignature(*signature);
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

  /// False if the file has had it before.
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

  void PutNode(const PreparedNode& node, std::string_view node_def) {
    const auto [id, outcome] = state_.nodes.Put(node);
    if (!MarkSeen(id)) {
      Refuse(ErrorKind::kBadFile, "the file has two nodes named '{}'; rename one", node.name());
    }
    nodes_.push_back(id);
    prefaulter_.Step();
    if (outcome == NodeEditor::Outcome::kSame) return;
    ++(outcome == NodeEditor::Outcome::kAdded ? report_.added : report_.changed);
    Record(EditTag::kPut, node_def);
  }

  void PutInTurn(std::span<const std::string_view> node_defs) {
    NodeConveyor conveyor(graph_, node_defs);
    for (const std::string_view node_def : node_defs) PutNode(conveyor.Next(), node_def);
  }

  /// Leaves the nodes listed as the file has them.
  void PutLaidOut(std::span<const std::string_view> node_defs,
                  std::span<const std::uint32_t> places) {
    std::vector<std::string_view> laid_out;
    ReserveHuge(laid_out, places.size());
    for (const std::uint32_t place : places) laid_out.push_back(node_defs[place]);
    PutInTurn(laid_out);
    const std::vector<VertexId> put = nodes_;
    for (std::size_t i = 0; i < places.size(); ++i) nodes_[places[i]] = put[i];
    graph_.Relist(nodes_);
  }

  void PutNodes(std::span<const std::string_view> node_defs) {
    graph_.Reserve(node_defs.size());
    ReserveHuge(nodes_, node_defs.size());
    // A log is replayed in its own order.
    const std::vector<std::uint32_t> places =
        logged_ ? std::vector<std::uint32_t>() : PlanLayout(node_defs, state_.meter);
    places.empty() ? PutInTurn(node_defs) : PutLaidOut(node_defs, places);
    for (const std::string_view name : Unseen(VertexKind::kNode, node_defs.size())) {
      state_.nodes.Remove(name);
      Record(EditTag::kRemove, name);
      ++report_.removed;
    }
  }

  void CountDeclared(VertexId id) {
    declared_[static_cast<std::size_t>(graph_.Kind(id))] += MarkSeen(id) ? 1 : 0;
    prefaulter_.Step();
  }

  void Declare(std::span<const End> ends) {
    // A copy, since names move as the entry's own is added.
    std::string name;
    for (const End& end : ends) {
      PrefetchEnds(graph_, ends.subspan(&end - ends.data()));
      name = graph_.Name(end.tensor.vertex);
      const auto [id, changed] = state_.signature.Declare(end.kind, name, end.tensor);
      if (changed && logged_) {
        Record(EditTag::kDeclare, Entry{end.kind, name, {NameOf(graph_, end.tensor)}});
      }
      CountDeclared(id);
    }
  }

  void Declare(const Signature& signature) {
    // Signature order shows in answers for these two kinds.
    const auto is_ordered = [](VertexKind kind) {
      return kind == VertexKind::kReplacement || kind == VertexKind::kInitializer;
    };
    std::vector<Entry> entries = EntriesOf(signature);
    for (Entry& entry : entries) {
      PrefetchEntries(graph_, std::span(entries).subspan(&entry - entries.data()));
      const auto kind = static_cast<std::size_t>(entry.kind);
      if (is_ordered(entry.kind)) {
        const Vertex& old = graph_[state_.signature.Find(entry.kind, entry.name)];
        entry.move_to_end = old.defined() && old.serial < last_serial_[kind];
      }
      const auto [id, changed] = state_.signature.Declare(entry);
      if (changed) Record(EditTag::kDeclare, entry);
      last_serial_[kind] = graph_[id].serial;
      CountDeclared(id);
    }
  }

  /// Retracts whatever neither this nor an earlier Declare() has.
  void PutSignature(const Signature& signature) {
    Declare(signature);
    for (const VertexKind kind :
         {VertexKind::kInput, VertexKind::kOutput, VertexKind::kReplacement,
          VertexKind::kInitializer, VertexKind::kCapture, VertexKind::kDigest}) {
      for (const std::string& name : Unseen(kind, declared_[static_cast<std::size_t>(kind)])) {
        state_.signature.Retract({kind, name});
        Record(EditTag::kRetract, Entry{kind, name});
      }
    }
    const bool function_graph = signature.function_graph.value_or(false);
    if (function_graph != (graph_.settings().function_graph != 0)) {
      state_.signature.SetFunctionGraph(function_graph);
      Record(EditTag::kSetFunctionGraph, std::uint64_t{function_graph});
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
    // The batch is committed, and the caller must get to log it.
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
  const tf::ModelFile file_;
  const LoadOptions& options_;
  bool logged_;
  /// The nodes that have lost an invalid edge.
  std::deque<std::string> mended_;
  std::vector<bool> seen_;
  std::vector<VertexId> nodes_;
  /// Of each kind of signature entry: how many there were, and the serial of the last.
  std::array<std::size_t, kVertexKinds> declared_{};
  std::array<std::uint64_t, kVertexKinds> last_serial_{};
  Prefaulter prefaulter_{graph_};
  LoadReport report_;
};

Result<LoadReport> RunLoader(Engine& engine, std::string_view file, const LoadOptions& options,
                             bool logged) {
  return Attempt([&] {
    try {
      return Loader(engine, file, options, logged).Run();
    } catch (const tf::wire::Malformed& damage) {
      Refuse(ErrorKind::kBadFile, "the file is damaged at byte {}: {}; copy or save it again",
             damage.where() - file.data(), damage.problem());
    }
  });
}

}  // namespace

Result<LoadReport> Load(Engine& engine, std::string_view file, const LoadOptions& options) {
  return RunLoader(engine, file, options, true);
}

Result<LoadReport> LoadInto(Engine& empty, std::string_view file, const LoadOptions& options) {
  return RunLoader(empty, file, options, false);
}

Result<LoadedGraph> LoadNew(std::string_view file, const LoadOptions& options) {
  Engine engine;
  return LoadInto(engine, file, options).transform([&](LoadReport&& report) {
    return LoadedGraph{std::move(engine), std::move(report)};
  });
}

}  // namespace phasor
