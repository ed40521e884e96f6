#include "engine/load/load_signature.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "engine/graph/file_digest.h"
#include "engine/graph/names.h"
#include "engine/load/derive_signature.h"
#include "engine/load/file_digests.h"
#include "engine/prefetch.h"
#include "engine/questions/describe.h"
#include "engine/state.h"

namespace phasor {
namespace {

/// Each component's digest, or an empty text, by the input's name.
using DataDigests = std::map<std::string, std::vector<std::string>, std::less<>>;

class SignatureLoader {
 public:
  SignatureLoader(Engine& engine, const LoadOptions& options, std::string* log)
      : engine_(engine),
        graph_(engine.state().graph),
        editor_(engine.state().signature),
        options_(options),
        log_(log),
        keeps_edits_(!options.signature && !options.derive_signature) {}

  void Run(const tf::ModelFile& file, std::span<const VertexId> nodes) {
    const bool was_given = graph_.settings().signature_pinned != 0;
    const bool given = options_.signature || (was_given && keeps_edits_);
    if (given != was_given) {
      graph_.EditSettings().signature_pinned = given ? 1 : 0;
      Record(EditTag::kPinSignature, std::uint64_t{given});
    }
    if (!keeps_edits_) ForgetRetractions();
    const DataDigests data_digests = FindDataDigests();

    Signature signature;
    if (given) {
      signature = options_.signature ? *options_.signature : GetSignature(engine_);
    } else {
      DerivedSignature derived = DeriveSignature(graph_, nodes, file);
      DeclareEnds(derived.ends);
      signature = std::move(derived.rest);
    }
    // Digests come last, since they may name inputs and outputs.
    const std::vector<DigestEntry> digests = std::exchange(signature.digests, {});
    for (Entry& entry : EntriesOf(signature)) Declare(entry);
    for (const VertexKind kind : {VertexKind::kInput, VertexKind::kOutput, VertexKind::kReplacement,
                                  VertexKind::kInitializer, VertexKind::kCapture}) {
      RetractOthers(kind);
    }
    PutDigests(file, options_.signature ? digests : std::vector<DigestEntry>(), data_digests);

    const bool function_graph = signature.function_graph.value_or(false);
    if (!keeps_edits_ && function_graph != (graph_.settings().function_graph != 0)) {
      editor_.SetFunctionGraph(function_graph);
      Record(EditTag::kSetFunctionGraph, std::uint64_t{function_graph});
    }
  }

 private:
  template <typename Payload>
  void Record(EditTag tag, const Payload& payload) {
    if (log_ != nullptr) Encode(tag, payload, *log_);
  }

  void Keep(VertexId id) {
    const std::size_t index = std::to_underlying(id);
    if (index >= kept_.size()) kept_.resize(2 * index);
    kept_[index] = true;
  }
  bool IsKept(VertexId id) const {
    return std::to_underlying(id) < kept_.size() && kept_[std::to_underlying(id)];
  }

  void Put(const Entry& entry) {
    const auto [id, changed] = editor_.Declare(entry);
    if (changed) Record(EditTag::kDeclare, entry);
    if (id != VertexId::kNone) Keep(id);
  }

  void Retract(const Entry& entry) {
    editor_.Retract(entry);
    Record(EditTag::kRetract, entry);
  }

  void ForgetRetractions() {
    for (const Entry& entry : editor_.absent().List()) {
      const std::string name(entry.name);
      if (entry.kind == VertexKind::kDigest) continue;
      Retract({.kind = entry.kind, .name = name, .source = EntrySource::kAbsent});
    }
  }

  bool IsDeclared(VertexId id) const {
    return keeps_edits_ && SourceOf(graph_[id]) == EntrySource::kDeclared;
  }

  /// True if an edit has declared or retracted this entry, and so overrules the file.
  bool IsOverruled(VertexKind kind, std::string_view name) const {
    return log_ != nullptr &&
           (IsDeclared(editor_.Find(kind, name)) || editor_.absent().Has(kind, name));
  }

  void PrefetchEntries(std::span<const End> ends) const {
    std::vector<std::uint32_t> hashes;
    hashes.reserve(2 * ends.size());
    for (const auto& [kind, tensor] : ends) {
      hashes.push_back(Graph::HashOf(kind, graph_.Name(tensor.vertex)));
      if (kind == VertexKind::kInput) hashes.push_back(Graph::HashOf(VertexKind::kFeed, tensor));
    }
    graph_.Prefetch(hashes);
  }

  void DeclareEnds(std::span<const End> ends) {
    // The name is copied, since adding the entry may move the graph's names.
    std::string name;
    for (std::size_t i = 0; i < ends.size(); ++i) {
      if (i % kLookAhead == 0)
        PrefetchEntries(ends.subspan(i, std::min(kLookAhead, ends.size() - i)));
      const End& end = ends[i];
      name = graph_.Name(end.tensor.vertex);
      if (IsOverruled(end.kind, name)) continue;
      const auto [id, changed] = editor_.Declare(end.kind, name, end.tensor);
      if (changed && log_ != nullptr) {
        Record(EditTag::kDeclare, Entry{end.kind, name, {NameOf(graph_, end.tensor)}});
      }
      Keep(id);
    }
  }

  void Declare(Entry& entry) {
    if (IsOverruled(entry.kind, entry.name)) return;
    // Only replacements and initializers are listed in signature order, so only they must keep it.
    if (entry.kind != VertexKind::kReplacement && entry.kind != VertexKind::kInitializer) {
      return Put(entry);
    }
    std::uint64_t& last_serial = last_serials_[std::to_underlying(entry.kind)];
    const Vertex& old = graph_[editor_.Find(entry.kind, entry.name)];
    entry.move_to_end = old.defined() && old.serial < last_serial;
    Put(entry);
    last_serial = graph_[editor_.Find(entry.kind, entry.name)].serial;
  }

  void RetractOthers(VertexKind kind) {
    std::vector<std::string> names;
    for (const VertexId id : graph_.All(kind)) {
      const bool stays = IsKept(id) || (kind != VertexKind::kDigest && IsDeclared(id));
      if (!stays) names.push_back(NameOf(graph_, id));
    }
    for (const std::string& name : names) Retract({kind, name});
  }

  DataDigests FindDataDigests() {
    DataDigests found;
    for (const Entry& entry : editor_.absent().List()) {
      if (entry.kind != VertexKind::kDigest) continue;
      found[std::string(entry.name)].assign(entry.tensors.begin(), entry.tensors.end());
    }
    for (const VertexId digest : graph_.All(VertexKind::kDigest)) {
      if (!IsDataDigest(graph_, digest)) continue;
      const VertexId feed = graph_.Find(VertexKind::kFeed, graph_.Anchor(digest));
      of_data_.insert(digest);
      for (const Edge& role : graph_.Edges(feed).subspan(1)) {
        std::vector<std::string>& digests = found[std::string(graph_.Name(role.source))];
        digests.resize(graph_[role.source].edge_count);
        digests[role.port] = graph_.Text(digest);
      }
    }
    return found;
  }

  /// Appends the digest of the node's file, if it has one, so that a user's digest hides no
  /// retraining.
  void PutDigest(std::string_view tensor, std::string_view digest, EntrySource source) {
    const auto read =
        file_digests_.find(graph_.Find(VertexKind::kNode, TensorName::Parse(tensor).node));
    const std::string text =
        read == file_digests_.end() ? std::string(digest) : WithFileDigest(digest, read->second);
    Put({.kind = VertexKind::kDigest, .name = tensor, .text = text, .source = source});
  }

  void FollowInput(const std::string& name, const std::vector<std::string>& digests) {
    Entry absent = {.kind = VertexKind::kDigest, .name = name, .source = EntrySource::kAbsent};
    const VertexId input = graph_.Find(VertexKind::kInput, name);
    if (input == VertexId::kNone) {
      absent.tensors.assign(digests.begin(), digests.end());
      return Put(absent);
    }
    if (editor_.absent().Has(absent.kind, name)) Retract(absent);
    const std::vector<std::string> tensors = NamesOf(graph_, graph_.Edges(input));
    const std::vector<std::string> fitted = FitToComponents(digests, tensors.size());
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const VertexId old = editor_.Find(VertexKind::kDigest, tensors[i]);
      if (fitted[i].empty() || IsKept(old)) continue;
      const bool stays = of_data_.contains(old) && graph_.Text(old) == fitted[i];
      PutDigest(tensors[i], fitted[i], stays ? SourceOf(graph_[old]) : EntrySource::kDeclared);
    }
  }

  /// For a digest that follows no input. Without it, its tensor would get back the fingerprint that
  /// it had before, and with that the results of other contents.
  bool Outlasts(VertexId digest) const {
    const EntrySource source = SourceOf(graph_[digest]);
    const std::string tensor = NameOf(graph_, digest);
    const std::string text(graph_.Text(digest));
    const bool stays_given = keeps_edits_ && graph_.settings().signature_pinned != 0;
    if (IsFileDigest(text)) {
      return stays_given && source == EntrySource::kGiven &&
             !IsOutdatedFileDigest(graph_, {tensor, text}, options_);
    }
    if (stays_given || IsDeclared(digest)) return true;
    // Any other given digest describes a node of one trace, whose name the next trace may reuse.
    const VertexId node = graph_.Anchor(digest).vertex;
    return graph_[node].defined() &&
           (source == EntrySource::kDeclared || graph_.Definition(node).op.starts_with("Var") ||
            editor_.Find(VertexKind::kCapture, tensor) != VertexId::kNone);
  }

  void PutDigests(const tf::ModelFile& file, const std::vector<DigestEntry>& given,
                  const DataDigests& data_digests) {
    file_digests_ = FindFileDigests(graph_, file.envelope.meta_graph_rest, options_);
    // What was read from a model's files is out of date once they are read again.
    for (const auto& [target, digest] : given) {
      for (const std::string& tensor : editor_.TensorsOf(target)) {
        if (!IsOutdatedFileDigest(graph_, {tensor, digest}, options_)) {
          PutDigest(tensor, digest, EntrySource::kGiven);
        }
      }
    }
    for (const auto& [name, digests] : data_digests) FollowInput(name, digests);
    for (const VertexId id : graph_.All(VertexKind::kDigest)) {
      if (IsKept(id) || of_data_.contains(id) || !Outlasts(id)) continue;
      PutDigest(NameOf(graph_, id), std::string(graph_.Text(id)), SourceOf(graph_[id]));
    }

    std::set<VertexId> digested;
    for (const VertexId id : graph_.All(VertexKind::kDigest)) {
      if (IsKept(id)) digested.insert(graph_.Anchor(id).vertex);
    }
    for (const auto& [node, digest] : file_digests_) {
      if (!digested.insert(node).second) continue;
      PutDigest(NameOf(graph_, Endpoint{node, 0}), digest, EntrySource::kFile);
    }
    RetractOthers(VertexKind::kDigest);
  }

  Engine& engine_;
  Graph& graph_;
  SignatureEditor& editor_;
  const LoadOptions& options_;
  std::string* log_;
  bool keeps_edits_;
  /// The entries that this load has put or let stand.
  std::vector<bool> kept_;
  std::array<std::uint64_t, kVertexKinds> last_serials_{};
  /// The digests that follow an input, and not their tensor.
  std::set<VertexId> of_data_;
  std::map<VertexId, std::string> file_digests_;
};

}  // namespace

void LoadSignature(Engine& engine, const tf::ModelFile& file, const LoadOptions& options,
                   std::span<const VertexId> nodes, std::string* log) {
  SignatureLoader(engine, options, log).Run(file, nodes);
}

}  // namespace phasor
