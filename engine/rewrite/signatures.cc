// Keeps the graph's signature and the file's own from naming what a rewrite has taken.
#include <algorithm>

#include "engine/graph/file_digest.h"
#include "engine/graph/names.h"
#include "engine/rewrite/flow.h"
#include "engine/rewrite/passes.h"
#include "engine/tensorflow/model_edits.h"

namespace phasor::rewrite {
namespace {

using Role = tf::Mention::Role;

/// True if an input at this tensor could no longer be fed to any effect.
bool IsShut(const Job& job, Endpoint tensor) {
  const bool is_cut_in_place = std::ranges::any_of(job.cuts, [&](const Job::Cut& cut) {
    return cut.tensor == tensor && cut.placeholder == tensor.vertex;
  });
  return job.IsGone(tensor) || (job.overridden.contains(tensor) && !is_cut_in_place);
}

bool HasLapsed(const Job& job, VertexId entry) {
  const Graph& graph = job.draft.graph();
  const VertexKind kind = graph.Kind(entry);
  std::span<const Edge> edges = graph.Edges(entry);
  if (!job.renamed.empty() && job.renamed.contains({kind, std::string(graph.Name(entry))}))
    return true;
  if (kind == VertexKind::kInitializer) edges = edges.first(1);
  if (IsAnchored(kind) && job.overridden.contains({edges[0].source, std::max(+edges[0].port, 0)})) {
    return true;
  }
  return std::ranges::any_of(edges, [&](const Edge& edge) {
    return kind == VertexKind::kInput ? IsShut(job, edge.endpoint()) : job.IsGone(edge.endpoint());
  });
}

Retraction FindLapsed(const Job& job, std::vector<std::string>& report) {
  const Graph& graph = job.draft.graph();
  Retraction lapsed;
  const auto collect = [&](VertexKind kind, std::string_view word, std::vector<std::string>& list) {
    for (const VertexId entry : graph.All(kind)) {
      if (!HasLapsed(job, entry)) continue;
      list.push_back(NameOf(graph, entry));
      // Users never see the digests that a load gives to variables and assets.
      if (kind == VertexKind::kDigest && IsFileDigest(graph.Text(entry))) continue;
      if (report.size() > job.options.report_limit) continue;
      report.push_back(std::format("{} '{}'", word, list.back()));
    }
  };
  collect(VertexKind::kInput, "input", lapsed.inputs);
  collect(VertexKind::kOutput, "output", lapsed.outputs);
  collect(VertexKind::kReplacement, "replacement", lapsed.replacements);
  collect(VertexKind::kInitializer, "table initializer", lapsed.table_initializers);
  collect(VertexKind::kCapture, "capture", lapsed.captures);
  collect(VertexKind::kDigest, "digest", lapsed.digests);
  return lapsed;
}

/// Gathers new entries for the graph's signature, and for the file's that it mirrors.
class Additions {
 public:
  Additions(Job& job, std::string& meta_graph) : job_(job), meta_graph_(meta_graph) {
    const Graph& graph = job.draft.graph();
    for (const VertexKind kind : {VertexKind::kInput, VertexKind::kOutput}) {
      for (const VertexId entry : graph.All(kind)) {
        if (HasLapsed(job, entry)) continue;
        for (const Edge& edge : graph.Edges(entry)) {
          present_[kind == VertexKind::kInput].insert(edge.endpoint());
          keys_.emplace(std::pair(kind, graph.Name(entry)), edge.endpoint());
        }
      }
    }
  }

  const Signature& entries() const { return entries_; }
  bool empty() const { return entries_.inputs.empty() && entries_.outputs.empty(); }

  /// Does nothing if the signature has the tensor already, unless a key was chosen for it.
  void Add(VertexKind kind, const Job::Entry& wanted) {
    Draft& draft = job_.draft;
    const Endpoint tensor = wanted.tensor;
    const bool input = kind == VertexKind::kInput;
    if (!present_[input].insert(tensor).second && !wanted.is_exact) return;
    std::string key = wanted.key;
    if (key.empty()) {
      key = draft.Name(tensor.vertex);
      if (tensor.port > 0) key += std::format("_{}", tensor.port);
    }
    while (!keys_.emplace(std::pair(kind, key), tensor).second) {
      if (keys_[{kind, key}] == tensor) return;
      if (wanted.is_exact) {
        Refuse(ErrorKind::kUsage, "two {}s would have the key '{}'; choose another name",
               input ? "input" : "output", key);
      }
      key += '_';
    }
    job_.renamed.erase({kind, key});
    const Role role = input ? Role::kInput : Role::kOutput;
    const std::string name = draft.Name(tensor);
    (input ? entries_.inputs : entries_.outputs).push_back({key, {name}});
    if (job_.claims.own_signature().empty()) return;
    const tf::DataType type = draft.TypeOf(tensor).value_or(tf::DataType::kInvalid);
    const tf::SignatureEntry entry = {role, key, {name, type, draft.ShapeOf(tensor)}};
    meta_graph_ = tf::AddToSignature(meta_graph_, job_.claims.own_signature(), {&entry, 1});
  }

 private:
  Job& job_;
  std::string& meta_graph_;
  Signature entries_;
  /// The tensors of the outputs, and of the inputs.
  std::array<TensorSet, 2> present_;
  std::map<std::pair<VertexKind, std::string>, Endpoint> keys_;
};

/// Makes outputs of the kept targets: of `all`, or only of those that have a key.
void ServeKeptTargets(Job& job, bool all, Additions& additions) {
  TensorSet served;
  for (Job::Entry kept : job.kept) {
    if (job.IsGone(kept.tensor) || (!all && kept.key.empty())) continue;
    const Endpoint tensor = {kept.tensor.vertex, std::max(kept.tensor.port, 0)};
    if (!job.IsGone(tensor) && job.draft.TypeOf(tensor)) {
      kept.tensor = tensor;
    } else if (!job.claims.own_signature().empty()) {
      // A file's signature holds only typed tensors; the graph's can also name a node.
      continue;
    }
    served.insert(kept.tensor);
    additions.Add(VertexKind::kOutput, kept);
  }
  if (job.claims.own_signature().empty()) return;
  // A target may lie in another signature, and then needs that one's inputs.
  Walk<VertexId> walk(job.draft.capacity());
  for (const Endpoint tensor : served) walk.AddOnce(tensor.vertex);
  walk.Run([&](VertexId node) {
    const bool is_cut = std::ranges::contains(job.cuts, node, &Job::Cut::placeholder);
    const auto is = [&](VertexKind kind) {
      return !job.draft.IsAdded(node) &&
             job.draft.graph().Find(kind, Endpoint{node, 0}) != VertexId::kNone;
    };
    if (is_cut || is(VertexKind::kFeed)) return;
    if (job.draft.ClassOf(node) == tf::OpClass::kPlaceholder && !is(VertexKind::kCapture) &&
        !is(VertexKind::kReplacement)) {
      additions.Add(VertexKind::kInput, {{node, 0}});
    }
    for (const Edge& input : job.draft.Inputs(node)) walk.AddOnce(input.source);
  });
}

std::string Describe(const tf::Mention& mention) {
  switch (mention.role) {
    case Role::kInput:
    case Role::kOutput:
      return std::format("{} '{}' of the file's signature '{}'",
                         mention.role == Role::kInput ? "input" : "output", mention.key,
                         mention.owner);
    case Role::kSaver:
      return "the saver";
    case Role::kInitOp:
      return "the init op";
    case Role::kAsset:
      return "an asset";
    default:
      return std::format("entries of the collection '{}'", mention.owner);
  }
}

std::string Trim(const Job& job, std::string_view meta_graph, std::vector<std::string>& report) {
  return tf::FilterMentions(meta_graph, [&](const tf::Mention& mention) {
    const auto is_lost = [&](Endpoint tensor) {
      if (mention.role == Role::kInput) return IsShut(job, tensor);
      return job.IsGone(tensor) ||
             (mention.role == Role::kVariable && job.overridden.contains(tensor));
    };
    const VertexKind kind = mention.role == Role::kInput ? VertexKind::kInput : VertexKind::kOutput;
    const bool is_renamed = mention.role <= Role::kOutput &&
                            mention.owner == job.claims.own_signature() &&
                            job.renamed.contains({kind, std::string(mention.key)});
    if (!job.claims.IsDropped(mention) && !is_renamed &&
        std::ranges::none_of(job.claims.Resolve(mention), is_lost)) {
      return true;
    }
    std::string entry = Describe(mention);
    if (report.empty() || report.back() != entry) report.push_back(std::move(entry));
    return false;
  });
}

/// Makes inputs of the cuts, and outputs of the targets. False if that adds nothing.
bool AddEntries(Job& job, const Retraction& lapsed, std::string& meta_graph, Batch& edit) {
  const Graph& graph = job.draft.graph();
  Additions additions(job, meta_graph);
  for (const Job::Cut& cut : job.cuts) {
    if (!job.draft.Has(cut.placeholder)) continue;
    additions.Add(VertexKind::kInput, {{cut.placeholder, 0}, cut.entry.key, cut.entry.is_exact});
  }
  const bool serves = !job.claims.own_signature().empty() ||
                      (job.options.protect && (job.pruned || !lapsed.outputs.empty()));
  const bool has_no_output = lapsed.outputs.size() == graph.Count(VertexKind::kOutput);
  ServeKeptTargets(job, job.mode.serving || (serves && has_no_output), additions);
  if (additions.empty()) return false;
  edit.Declare(additions.entries());
  edit.PinSignature(graph.settings().signature_pinned != 0);
  return true;
}

}  // namespace

void EditSignatures(Job& job, Rewrite& rewrite) {
  const Graph& graph = job.draft.graph();
  std::vector<std::string>& retracted = rewrite.report.retracted;
  const Retraction lapsed = FindLapsed(job, retracted);
  if (!retracted.empty() || !lapsed.digests.empty()) {
    rewrite.edit.Retract(lapsed);
    // Loading the file again should still derive a signature that was derived.
    rewrite.edit.PinSignature(graph.settings().signature_pinned != 0);
  }

  tf::Envelope envelope = job.claims.envelope();
  const bool has_additions = (!job.cuts.empty() || !job.kept.empty()) &&
                             AddEntries(job, lapsed, envelope.meta_graph_rest, rewrite.edit);

  const tf::Envelope original = graph.envelope();
  const std::size_t before = retracted.size();
  envelope.meta_graph_rest = Trim(job, envelope.meta_graph_rest, retracted);
  bool changed = retracted.size() != before || has_additions;
  if (tf::HasObjectGraph(envelope.meta_graph_rest)) {
    // Protected passes compute what the nodes did before. If this is skipped, or the nodes had been
    // edited already, an export finds that they differ and leaves the object graph out.
    if (job.options.protect && !changed && job.draft.version() != 0) {
      Draft unchanged(graph);
      changed = AgreesWithObjectGraph(unchanged, envelope);
      if (changed) envelope.saved_nodes = DigestRewrittenModel(job.draft);
    }
  } else if (job.options.protect && tf::HasObjectGraph(original.meta_graph_rest)) {
    if (!job.mode.freezes) RequireSignature(envelope.meta_graph_rest);
    RefuseAnonymousTables(job.draft);
  } else if (job.mode.serving && !job.mode.freezes) {
    RequireSignature(envelope.meta_graph_rest);
  }
  for (const std::string& key : job.mode.equal_signatures) {
    envelope.meta_graph_rest = tf::WithSignatureCopy(
        envelope.meta_graph_rest, job.claims.own_signature(), key, original.meta_graph_rest);
  }
  retracted.insert_range(retracted.begin(), job.claims.given_up());
  changed |= job.mode.serving || !job.claims.given_up().empty();
  if (changed && envelope != original) rewrite.edit.SetEnvelope(envelope);
  if (retracted.size() > job.options.report_limit) retracted.resize(job.options.report_limit);
}

}  // namespace phasor::rewrite
