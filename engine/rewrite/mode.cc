#include "engine/rewrite/mode.h"

#include <algorithm>
#include <ranges>

#include "engine/base/walk.h"
#include "engine/graph/names.h"
#include "engine/graph/state_writes.h"
#include "engine/rewrite/draft.h"
#include "engine/state.h"
#include "engine/tensorflow/mentions.h"
#include "engine/tensorflow/model_edits.h"
#include "engine/tensorflow/signature_def.h"

namespace phasor::rewrite {
namespace {

/// Tells whether two signatures compute the same from inputs of the same keys. They may share
/// nodes, or call functions that differ only in their names.
class SignatureMatcher {
 public:
  explicit SignatureMatcher(EngineState& state) : state_(state), graph_(state.graph) {}

  bool Match(const tf::ServingSignature& first, const tf::ServingSignature& second) && {
    PairUp(first.inputs, second.inputs, [&](Endpoint a, Endpoint b) {
      equal_ &= graph_[a.vertex].definition == graph_[b.vertex].definition;
      paired_[a] = b;
      second_inputs_.insert(b);
    });
    PairUp(first.outputs, second.outputs, [&](Endpoint a, Endpoint b) { Pair(a, b); });
    pending_.Run([&](std::pair<VertexId, VertexId> nodes) {
      const std::span<const Edge> these = graph_.Inputs(nodes.first);
      const std::span<const Edge> those = graph_.Inputs(nodes.second);
      equal_ = equal_ && these.size() == those.size() &&
               (nodes.first == nodes.second || AreEqualCalls(nodes.first, nodes.second));
      if (!equal_) return;
      for (const auto& [a, b] : std::views::zip(these, those)) Pair(a.endpoint(), b.endpoint());
    });
    return equal_;
  }

 private:
  template <typename Visit>
  void PairUp(const std::vector<NamedTensors>& first, const std::vector<NamedTensors>& second,
              const Visit& visit) {
    equal_ &= first.size() == second.size();
    for (const auto& [these, those] : std::views::zip(first, second)) {
      equal_ &= these.name == those.name && these.tensors.size() == those.tensors.size();
      for (const auto& [one, other] : std::views::zip(these.tensors, those.tensors)) {
        const Endpoint a = FindMentioned(graph_, one);
        const Endpoint b = FindMentioned(graph_, other);
        equal_ &= a.vertex != VertexId::kNone && b.vertex != VertexId::kNone;
        if (equal_) visit(a, b);
      }
    }
  }

  void Pair(Endpoint a, Endpoint b) {
    const auto [entry, is_new] = paired_.emplace(a, b);
    equal_ &= entry->second == b;
    if (!is_new) return;
    equal_ &= a.port == b.port && !second_inputs_.contains(b);
    pending_.Add({a.vertex, b.vertex});
  }

  bool AreEqualCalls(VertexId a, VertexId b) {
    const auto digest = [&](VertexId call) -> std::optional<Digest> {
      const std::span<const Edge> functions =
          graph_.Edges(call).subspan(graph_.Inputs(call).size());
      if (!graph_.Definition(call).op.ends_with("PartitionedCall") || functions.size() != 1 ||
          !graph_[functions[0].source].defined()) {
        return std::nullopt;
      }
      return state_.fingerprints.OfFunction(functions[0].source, IdentityNames::kCount);
    };
    const std::optional<Digest> first = digest(a);
    return first && first == digest(b);
  }

  EngineState& state_;
  const Graph& graph_;
  bool equal_ = true;
  TensorMap paired_;
  TensorSet second_inputs_;
  Walk<std::pair<VertexId, VertexId>> pending_;
};

std::vector<std::string> FindEqualSignatures(EngineState& state, std::string_view meta_graph,
                                             const std::vector<std::string>& dropped) {
  const std::string own = FindOwnSignature(state.graph, meta_graph);
  if (own.empty() || std::ranges::contains(dropped, own)) return {};
  const tf::ServingSignature model = *tf::ChooseSignature(meta_graph, own);
  std::vector<std::string> keys = tf::SignatureKeys(meta_graph);
  std::erase_if(keys, [&](const std::string& key) {
    return key.empty() || key == own || std::ranges::contains(dropped, key) ||
           !SignatureMatcher(state).Match(model, *tf::ChooseSignature(meta_graph, key));
  });
  return keys;
}

void CheckFlags(const RewriteOptions& options, bool freezes) {
  const auto runs = [&](std::string_view pass) {
    return options.passes.empty() || std::ranges::contains(options.passes, pass);
  };
  if (!options.cut.empty() && !runs("prune") && !freezes) {
    Refuse(ErrorKind::kUsage, "--cut belongs to the pass `prune`; add that pass");
  }
  if (!options.assume.empty() && !runs("branches") && !freezes) {
    Refuse(ErrorKind::kUsage, "--assume belongs to the pass `branches`; add that pass");
  }
  if (!options.protect && (options.serving || freezes)) {
    Refuse(ErrorKind::kUsage, "--{} writes only models that run; leave out --no-protect",
           freezes ? "freeze" : "serving");
  }
}

}  // namespace

bool Reshapes(const RewriteOptions& options) {
  return !options.keep.empty() || !options.cut.empty() || !options.assume.empty();
}

std::string FindOwnSignature(const Graph& graph, std::string_view meta_graph) {
  const auto is_output = [&](const NamedTensors& entry) {
    const VertexId output = graph.Find(VertexKind::kOutput, entry.name);
    return output != VertexId::kNone && NamesOf(graph, graph.Edges(output)) == entry.tensors;
  };
  std::string own;
  for (const std::string& key : tf::SignatureKeys(meta_graph)) {
    if (key.empty() || (!own.empty() && key != "serving_default")) continue;
    const auto signature = tf::ChooseSignature(meta_graph, key);
    if (signature && signature->outputs.size() == graph.Count(VertexKind::kOutput) &&
        std::ranges::all_of(signature->outputs, is_output)) {
      own = key;
    }
  }
  return own;
}

Mode ChooseMode(Engine& engine, const RewriteOptions& options, bool freezes) {
  CheckFlags(options, freezes);
  const tf::Envelope envelope = engine.state().graph.envelope();
  const std::string& meta_graph = envelope.meta_graph_rest;
  const bool has_signature = tf::HasServingSignature(meta_graph);
  const bool is_saved_model = envelope.container == tf::Container::kSavedModel;
  const bool changes_model = Reshapes(options) || !options.drop_signatures.empty();
  if (!has_signature && (freezes ? tf::HasObjectGraph(meta_graph)
                                 : options.serving && is_saved_model && !changes_model)) {
    Refuse(ErrorKind::kUsage,
           "the model has no signature, so --{} would keep nothing of it; save it again with "
           "`signatures=`",
           freezes ? "freeze" : "serving");
  }
  const bool is_implied = options.passes.empty() && changes_model && options.protect;
  Mode mode = {.freezes = freezes};
  mode.serving = freezes || ((options.serving || is_implied) && is_saved_model && has_signature);
  mode.opens_calls = freezes || (Reshapes(options) && (is_implied || mode.serving));
  if (mode.serving && !freezes && Reshapes(options)) {
    mode.equal_signatures =
        FindEqualSignatures(engine.state(), meta_graph, options.drop_signatures);
  }
  return mode;
}

}  // namespace phasor::rewrite
