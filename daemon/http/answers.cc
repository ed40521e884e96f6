#include "daemon/http/answers.h"

#include <algorithm>
#include <boost/json/serialize.hpp>

#include "daemon/http/json_forms.h"
#include "engine/picture/items.h"
#include "engine/picture/preview.h"
#include "engine/questions/deadness.h"
#include "engine/questions/describe.h"
#include "engine/questions/lineage.h"
#include "engine/served/served.h"

namespace phasor::http {
namespace {

constexpr std::uint32_t kPhaseBoxes = 120;
constexpr std::uint32_t kLayerBoxes = 500;
constexpr std::uint32_t kSliceFan = 6;
/// The page may ask for more of a slice or a search, up to this many.
constexpr std::uint32_t kMostAskedFor = 1000;
constexpr std::uint32_t kSliceBoxes = 200;
constexpr std::uint32_t kHits = 12;
/// Up to this many nodes, a graph without functions is clearer whole than by layer.
constexpr std::uint32_t kWholeBoxes = 40;
/// For a top level of more nodes, only the user's own request builds the served graph or plans a
/// rewrite, which would hold up the first paint and every edit.
constexpr std::uint32_t kMostNodesUnasked = 50'000;
constexpr std::uint32_t kMostGuessedOutputs = 8;
constexpr std::size_t kMostOps = 12;
constexpr std::size_t kMostNames = 100;

bool IsLarge(const Engine& engine) { return engine.node_count() > kMostNodesUnasked; }

bool HasFunctions(const Engine& engine) {
  return engine.state().graph.Count(VertexKind::kFunction) > 0;
}

/// A rewrite inlines the calls, so it costs what the served graph holds.
bool IsQuickToRewrite(Engine& engine) {
  return !IsLarge(engine) && !picture::HasAnalyzers(engine) &&
         !IsLarge(served::ServedGraphOf(engine).engine());
}

bool IsDrawnWhole(const Engine& engine) {
  return !picture::HasAnalyzers(engine) && !HasFunctions(engine) &&
         engine.node_count() <= kWholeBoxes;
}

/// False for a graph with no outputs, and for a training graph, whose many outputs are only
/// guesses.
bool IsModel(Engine& engine) {
  const Graph& graph = engine.state().graph;
  const std::uint32_t outputs = graph.Count(VertexKind::kOutput);
  const served::Model& model = served::ModelOf(engine);
  const bool is_stated = !model.entries().empty() || graph.settings().signature_pinned != 0;
  return !model.main().functions.empty() ||
         (outputs > 0 && (is_stated || outputs <= kMostGuessedOutputs));
}

json::object InputsJson(const Engine& engine, std::vector<std::string> names) {
  std::ranges::transform(names, names.begin(), picture::InputTitles(engine.state().graph));
  return Json(names, kMostNames);
}

std::uint32_t Most(const Query& query, std::uint32_t usual) {
  return std::clamp(query.Number("most"), usual, kMostAskedFor);
}

json::object Summary(const Asked& asked) {
  const Status status = GetStatus(asked.engine);
  picture::Outline outline = picture::GetOutline(asked.engine, kMostNames);
  const picture::InputTitles titles(asked.engine.state().graph);
  for (picture::Port& input : outline.inputs) input.name = titles(input.name);
  std::vector<ServedOp> ops;
  ops.reserve(status.ops.size());
  for (const auto& [op, nodes] : status.ops) ops.push_back({op, nodes});
  std::vector<std::string> others;
  for (const served::EntryPoint& entry : served::ModelOf(asked.engine).entries()) {
    if (entry.functions.empty() && entry.key != outline.signature_key) others.push_back(entry.key);
  }
  return {{"nodes", status.nodes},
          {"edges", status.edges},
          {"functions", status.functions},
          {"loops", status.loops},
          {"tables", status.table_initializers},
          {"replacements", status.replacements},
          {"pending", status.pending},
          {"quick", IsQuickToRewrite(asked.engine)},
          {"whole", IsDrawnWhole(asked.engine)},
          {"saved_model", status.container == tf::Container::kSavedModel},
          {"signature_key", outline.signature_key},
          {"other_signatures", Json(others, kMostNames)},
          {"inputs", Json(picture::Listed{outline.inputs, std::size_t{status.inputs}})},
          {"outputs", Json(picture::Listed{outline.outputs, std::size_t{status.outputs}})},
          {"ops", Json(ops, kMostOps)}};
}

json::object Scope(const Asked& asked) {
  return Json(picture::DrawScope(asked.engine, asked.query.First("scope"), /*ends=*/true), "scope");
}

picture::LayersRequest LayersRequestOf(const Query& query) {
  return {query.First("scope"), query.Number("at"), query.First("about"), kLayerBoxes};
}

json::object Layers(const Asked& asked) {
  return Json(DrawLayers(asked.engine, LayersRequestOf(asked.query)), "layers");
}

json::object Diff(const Asked& asked) {
  return Json(DrawDiff(asked.before, asked.engine, LayersRequestOf(asked.query)));
}

/// The picture that a graph opens on.
json::object Overview(const Asked& asked) {
  const auto& [engine, before, query] = asked;
  if (picture::HasAnalyzers(engine)) {
    const picture::PhasesRequest request = {query.Number("at"), kPhaseBoxes, query.First("only"),
                                            query.First("about")};
    return Json(DrawPhases(engine, request), "phases");
  }
  if (IsDrawnWhole(engine)) return Json(picture::DrawWhole(engine, kWholeBoxes), "whole");
  if (IsLarge(engine) || !IsModel(engine)) return Scope(asked);
  const picture::Picture layers = DrawLayers(engine, LayersRequestOf(query));
  const auto is_layer = [](const picture::Box& box) { return box.role == picture::Role::kLayer; };
  // Scopes sum up a graph that has pages of nothing but ops, unless those are inside functions.
  const bool suits = layers.complete
                         ? !layers.arrows.empty()
                         : HasFunctions(engine) || std::ranges::any_of(layers.boxes, is_layer);
  return suits ? Json(layers, "layers") : Scope(asked);
}

json::object Slice(const Asked& asked) {
  const auto& [engine, before, query] = asked;
  const picture::SliceRequest request = {
      .around = query.All("around"),
      .depth = query.Number("depth"),
      .why = query.First("why"),
      .boxes = Most(query, kSliceBoxes),
      .fan = kSliceFan,
      .unfold = query.All("unfold"),
      .inside = !IsLarge(engine) && HasFunctions(engine) && !picture::HasAnalyzers(engine)};
  return Json(DrawSlice(engine, request), "slice");
}

json::object Search(const Asked& asked) {
  const auto& [engine, before, query] = asked;
  return Json(picture::Search(engine, query.First("text"), Most(query, kHits), !IsLarge(engine)));
}

json::object Details(const Asked& asked) {
  return Json(picture::Inspect(asked.engine, asked.query.First("target")));
}

// The rest may each walk the whole graph, so the page does not wait for them.

json::object Model(const Asked& asked) {
  const ModelSummary model = SummarizeModel(asked.engine);
  return {{"layers", model.layer_count},
          {"weight_bytes", model.weight_bytes},
          {"served_weight_bytes", model.served_weight_bytes},
          {"weights_unread", model.weights_unread},
          {"ops", Json(model.ops, kMostOps)}};
}

json::object Unused(const Asked& asked) {
  return InputsJson(asked.engine, GetUnusedInputs(asked.engine, HasFunctions(asked.engine)).unused);
}

json::object Features(const Asked& asked) {
  const auto [names, only_fed] = picture::FeaturesOf(asked.engine, asked.query.First("target"));
  return {{"names", InputsJson(asked.engine, names)}, {"only_fed", only_fed}};
}

json::object Fingerprint(const Asked& asked) {
  const auto hex = GetFingerprint(asked.engine, asked.query.First("target"), Scheme::kSound);
  return {{"fingerprint", hex.value_or("")}};
}

json::object Deadness(const Asked& asked) {
  return {{"predicate", GetPredicate(asked.engine, asked.query.First("target"))}};
}

template <picture::Reshape kReshape>
json::object Preview(const Asked& asked) {
  const auto preview = PreviewSimplify(asked.engine, kReshape, asked.query.First("target"));
  return {{"argument", preview.argument},
          {"dropped", JsonArray(preview.dropped)},
          {"bytes_before", preview.bytes_before},
          {"bytes_after", preview.bytes_after},
          {"nodes_before", preview.nodes_before},
          {"nodes_after", preview.nodes_after},
          {"holders", JsonArray(preview.holders)},
          {"bytes_without_holders", preview.bytes_without_holders}};
}

template <json::object (*kAnswer)(const Asked&)>
std::string Serialized(const Asked& asked) {
  json::object answer = kAnswer(asked);
  answer["revision"] = asked.engine.revision();
  return json::serialize(answer);
}

}  // namespace

Question FindQuestion(std::string_view name) {
  constexpr std::pair<std::string_view, Question> kQuestions[] = {
      {"summary", Serialized<Summary>},
      {"overview", Serialized<Overview>},
      {"layers", Serialized<Layers>},
      {"diff", Serialized<Diff>},
      {"scope", Serialized<Scope>},
      {"slice", Serialized<Slice>},
      {"search", Serialized<Search>},
      {"details", Serialized<Details>},
      {"model", Serialized<Model>},
      {"unused", Serialized<Unused>},
      {"features", Serialized<Features>},
      {"fingerprint", Serialized<Fingerprint>},
      {"deadness", Serialized<Deadness>},
      {"keep", Serialized<Preview<picture::Reshape::kKeep>>},
      {"cut", Serialized<Preview<picture::Reshape::kCut>>},
  };
  for (const auto& [known, question] : kQuestions) {
    if (known == name) return question;
  }
  return nullptr;
}

}  // namespace phasor::http
