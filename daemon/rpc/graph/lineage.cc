// Where tensors come from, and how two graphs differ.

#include "engine/questions/lineage.h"
#include <utility>
#include "daemon/rpc/graph_service.h"
#include "daemon/rpc/long_questions.h"
#include "engine/diff/model_diff.h"
#include "protocol/phasor.capnp.h"
#include "text/json.h"

namespace phasor {
namespace {

void FillDifferences(capnp::List<rpc::Difference>::Builder to,
                     const std::vector<Difference>& differences) {
  for (capnp::uint i = 0; const Difference& difference : differences) {
    auto out = to[i++];
    out.setTarget(AsText(difference.target));
    Fill(out.initCauses(difference.causes.size()), difference.causes);
    out.setMoreCauses(difference.more_causes);
  }
}

void FillRenames(capnp::List<rpc::Rename>::Builder to, const std::vector<Rename>& renames) {
  for (capnp::uint i = 0; const Rename& rename : renames) {
    to[i].setBefore(AsText(rename.from));
    to[i++].setAfter(AsText(rename.to));
  }
}

void FillChanges(capnp::List<rpc::NodeChange>::Builder to, const std::vector<NodeChange>& changes) {
  for (capnp::uint i = 0; const NodeChange& change : changes) {
    auto out = to[i++];
    out.setNode(AsText(change.node));
    out.setLayer(AsText(change.layer));
    out.setAttribute(AsText(change.attribute));
    out.setBefore(AsText(change.before));
    out.setAfter(AsText(change.after));
  }
}

void FillSignatures(capnp::List<rpc::SignatureDiff>::Builder to,
                    const std::vector<SignatureDiff>& signatures) {
  for (capnp::uint i = 0; const SignatureDiff& signature : signatures) {
    to[i].setKey(AsText(signature.key));
    auto out = to[i++].initValue();
    Fill(out.initKeptOutputs(signature.kept_outputs.size()), signature.kept_outputs);
    FillDifferences(out.initChangedOutputs(signature.changed_outputs.size()),
                    signature.changed_outputs);
    out.setAdded(signature.presence == SignatureDiff::Presence::kAdded);
    out.setDropped(signature.presence == SignatureDiff::Presence::kDropped);
  }
}

void FillDiff(rpc::Graph::DiffResults::Builder to, Engine& before, Engine& after) {
  const ModelDiff diff = DiffModels(before, after);
  to.setRevision(after.revision());
  to.setRevisionBefore(before.revision());
  Fill(to.initAdded(diff.added.size()), diff.added);
  Fill(to.initRemoved(diff.removed.size()), diff.removed);
  Fill(to.initChanged(diff.changed.size()), diff.changed);
  FillChanges(to.initChanges(diff.changes.size()), diff.changes);
  FillRenames(to.initRenamed(diff.renamed.size()), diff.renamed);
  FillRenames(to.initRenumbered(diff.renumbered.size()), diff.renumbered);
  Fill(to.initKeptOutputs(diff.kept_outputs.size()), diff.kept_outputs);
  Fill(to.initKeptAnalyzers(diff.kept_analyzers.size()), diff.kept_analyzers);
  FillDifferences(to.initChangedOutputs(diff.changed_outputs.size()), diff.changed_outputs);
  FillDifferences(to.initChangedAnalyzers(diff.changed_analyzers.size()), diff.changed_analyzers);
  Fill(to.initOtherChanges(diff.other_changes.size()), diff.other_changes);
  Fill(to.initChangedWeights(diff.changed_weights.size()), diff.changed_weights);
  Fill(to.initChangedAssets(diff.changed_assets.size()), diff.changed_assets);
  FillSignatures(to.initSignatures(diff.signatures.size()), diff.signatures);
  to.setPhases({diff.phases[0], diff.phases[1]});
  to.setServedDiffers(diff.served_differs);
}

template <typename Names>
JsonAnswers OneJsonList(const Result<Names>& list) {
  JsonAnswers answers;
  answers.push_back(list.transform([](const Names& names) {
    std::string json = "[";
    for (const char* separator = ""; const std::string_view name : names) {
      AppendJsonString(name, json += std::exchange(separator, ", "));
    }
    json += ']';
    return json;
  }));
  return answers;
}

/// Adds a list to the `bytes` of an answer, and refuses one that has outgrown a message.
template <typename Names>
void CountInto(std::uint64_t& bytes, const Result<Names>& list) {
  if (!list) return;
  // A pointer, and the text with its terminator in whole words.
  for (const std::string_view name : *list) bytes += (name.size() / 8 + 2) * 8;
  if (bytes <= rpc::MAX_MESSAGE_BYTES) return;
  Refuse(ErrorKind::kTooLarge, "the answer passes 1 GiB; ask about fewer targets at a time");
}

Scheme ReadScheme(rpc::Scheme scheme) {
  switch (scheme) {
    case rpc::Scheme::SOUND:
      return Scheme::kSound;
    case rpc::Scheme::TFT:
      return Scheme::kTft;
  }
  Refuse(ErrorKind::kUsage, "this daemon does not know that scheme; upgrade it");
}

}  // namespace

JsonAnswers ListSomeInputs(bool precise, Engine& engine, std::span<const std::string> targets) {
  return OneJsonList(Attempt([&] { return GetInputs(engine, targets.front(), precise); }));
}

JsonAnswers ListSomeSources(bool data_only, Engine& engine, std::span<const std::string> nodes) {
  return OneJsonList(Attempt([&] { return GetSources(engine, nodes.front(), data_only); }));
}

kj::Promise<void> GraphService::inputs(InputsContext context) {
  return graph_.Ask(context, [](Engine& engine, auto params, auto results) {
    const auto targets = params.getTargets();
    std::uint64_t bytes = 0;
    AnswerEach(
        targets, results.initInputs(targets.size()),
        [&](std::string_view target) { return GetInputs(engine, target, params.getPrecise()); },
        [&](const auto& list) { CountInto(bytes, list); });
  });
}

kj::Promise<void> GraphService::unused(UnusedContext context) {
  return graph_.Ask(context, [](Engine& engine, auto params, auto results) {
    const auto [unused, analysis_only] = GetUnusedInputs(engine, params.getPrecise());
    Fill(results.initUnused(unused.size()), unused);
    Fill(results.initAnalysisOnly(analysis_only.size()), analysis_only);
  });
}

kj::Promise<void> GraphService::sources(SourcesContext context) {
  return graph_.Ask(context, [](Engine& engine, auto params, auto results) {
    const auto nodes = params.getTargets();
    std::uint64_t bytes = 0;
    AnswerEach(
        nodes, results.initSources(nodes.size()),
        [&](std::string_view node) { return GetSources(engine, node, params.getDataOnly()); },
        [&](const auto& list) { CountInto(bytes, list); });
  });
}

kj::Promise<void> GraphService::fingerprint(FingerprintContext context) {
  return graph_.Ask(context, [](Engine& engine, auto params, auto results) {
    const Scheme scheme = ReadScheme(params.getScheme());
    const auto targets = params.getTargets();
    AnswerEach(targets, results.initFingerprints(targets.size()),
               [&](std::string_view target) { return GetFingerprint(engine, target, scheme); });
  });
}

kj::Promise<void> GraphService::diff(DiffContext context) {
  auto before = kj::heap(context.getParams().getBefore());
  auto found = graph_.session().graphs.getLocalServer(*before);
  return found
      .then([this, context](kj::Maybe<rpc::Graph::Server&>&& server) mutable {
        auto& ours = KJ_REQUIRE_NONNULL(server, "`before` is not one of this connection's graphs");
        Task task = graph_.Question();
        task.done = [context](const Result<void>& result) {
          if (!result) RefuseCall(context, result.error());
        };
        return graph_.SubmitWith(static_cast<GraphService&>(ours).graph_, std::move(task),
                                 [results = context.getResults()](Workspace& now, Workspace& then) {
                                   FillDiff(results, then.engine(), now.engine());
                                 });
      })
      .attach(kj::mv(before));
}

}  // namespace phasor
