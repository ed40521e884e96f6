#include "daemon/http/answers.h"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "engine/picture/inspect.h"
#include "engine/picture/outline.h"
#include "engine/questions/deadness.h"
#include "engine/questions/describe.h"
#include "engine/questions/lineage.h"

namespace phasor::http {
namespace {

namespace json = boost::json;

constexpr std::uint32_t kPhaseBoxes = 120;
constexpr std::uint32_t kSliceBoxes = 200;
constexpr std::uint32_t kSliceFan = 6;
/// Up to this many nodes, a graph is clearer whole than by scope.
constexpr std::uint32_t kWholeBoxes = 40;
constexpr std::size_t kMostHits = 12;
constexpr std::size_t kMostListed = 12;
constexpr std::size_t kMostPorts = 100;

json::object Json(const Error& error) {
  return {{"error", KindName(error.kind)}, {"message", error.message}};
}

json::object Json(const picture::Item& item) {
  return {{"target", item.target}, {"state", Word(item.state)}, {"stale", item.stale}};
}

json::value Json(const std::string& text) { return json::string(text); }
json::value Json(const OpCount& count) { return {{"op", count.op}, {"nodes", count.nodes}}; }
json::object Json(const picture::Port& port) {
  return {{"name", port.name}, {"target", port.target}, {"type", port.type}};
}
json::object Json(const picture::Hit& hit);
json::object Json(const picture::Box& box);
json::object Json(const picture::Arrow& arrow);
json::object Json(const picture::Column& column);

template <typename Element>
json::array Json(const std::vector<Element>& list, std::size_t most = SIZE_MAX) {
  json::array array;
  for (std::size_t i = 0; i < std::min(list.size(), most); ++i) array.push_back(Json(list[i]));
  return array;
}

json::object With(json::object object, const json::object& more) {
  object.insert(more.begin(), more.end());
  return object;
}

json::object Json(const picture::Hit& hit) {
  return With(Json(picture::Item(hit)), {{"role", Word(hit.role)}, {"name", hit.name}});
}

json::object Json(const picture::Box& box) {
  return With(Json(picture::Item(box)), {{"role", Word(box.role)},
                                         {"title", box.title},
                                         {"subtitle", box.subtitle},
                                         {"scope", box.scope},
                                         {"column", box.column},
                                         {"marked", box.marked},
                                         {"hidden", box.hidden},
                                         {"nodes", box.nodes},
                                         {"results", Json(box.results)}});
}

json::object Json(const picture::Arrow& arrow) {
  return {{"from", arrow.from},
          {"to", arrow.to},
          {"line", Word(arrow.line)},
          {"marked", arrow.marked},
          {"edges", arrow.edges}};
}

json::object Json(const picture::Column& column) {
  json::object states;
  for (std::uint8_t state = 0; const std::uint32_t count : column.states) {
    states[Word(picture::State{state++})] = count;
  }
  return {{"title", column.title}, {"states", std::move(states)}, {"stale", column.stale}};
}

json::object Json(const picture::Picture& picture, std::string_view kind) {
  return {{"kind", kind},
          {"boxes", Json(picture.boxes)},
          {"arrows", Json(picture.arrows)},
          {"columns", Json(picture.columns)},
          {"complete", picture.complete},
          {"lanes", picture.lanes},
          {"next_lane", picture.next_lane}};
}

json::object Summary(Engine& engine, const Query& /*query*/) {
  const Status status = GetStatus(engine);
  const picture::Outline outline = picture::GetOutline(engine, kMostPorts);
  return {{"nodes", status.nodes},
          {"edges", status.edges},
          {"functions", status.functions},
          {"loops", status.loops},
          {"inputs", status.inputs},
          {"outputs", status.outputs},
          {"tables", status.table_initializers},
          {"replacements", status.replacements},
          {"pending", status.pending},
          {"signature_key", outline.signature_key},
          {"input_ports", Json(outline.inputs)},
          {"output_ports", Json(outline.outputs)},
          {"ops", Json(status.ops, kMostListed)}};
}

json::object Scope(Engine& engine, const Query& query) {
  return Json(picture::DrawScope(engine, query.First("scope")), "scope");
}

json::object Overview(Engine& engine, const Query& query) {
  if (picture::HasAnalyzers(engine)) {
    const picture::PhasesRequest request = {query.Number("lane"), kPhaseBoxes, query.First("only"),
                                            query.First("about")};
    return Json(DrawPhases(engine, request), "phases");
  }
  const picture::Picture whole = picture::DrawWhole(engine, kWholeBoxes);
  return whole.complete ? Json(whole, "whole") : Scope(engine, query);
}

json::object Slice(Engine& engine, const Query& query) {
  const picture::SliceRequest request = {.around = query.All("around"),
                                         .depth = query.Number("depth"),
                                         .why = query.First("why"),
                                         .boxes = kSliceBoxes,
                                         .fan = kSliceFan};
  return Json(DrawSlice(engine, request), "slice");
}

json::object Search(Engine& engine, const Query& query) {
  return {{"hits", Json(picture::Search(engine, query.First("text"), kMostHits))}};
}

json::object Details(Engine& engine, const Query& query) {
  const picture::Details details = picture::Inspect(engine, query.First("target"));
  return With(Json(picture::Item(details)),
              {{"node", details.node},
               {"op", details.op},
               {"analyzer", details.analyzer},
               {"value", details.value},
               {"phase", details.phase},
               {"definition", details.definition},
               {"waits_for", Json(details.waits_for)},
               {"waits_for_count", details.waits_for_count},
               {"path", Json(details.path)},
               {"skipped", details.skipped},
               {"problem", details.error ? json::value(Json(*details.error)) : nullptr}});
}

// These three may each walk the whole graph, so the page does not wait for them.

json::object Features(Engine& engine, const Query& query) {
  const auto [names, only_fed] = picture::FeaturesOf(engine, query.First("target"));
  return {{"names", Json(names, kMostListed)}, {"count", names.size()}, {"only_fed", only_fed}};
}

json::object Fingerprint(Engine& engine, const Query& query) {
  const auto hex = GetFingerprint(engine, query.First("target"), Scheme::kSound);
  return {{"fingerprint", hex.value_or("")}};
}

json::object Deadness(Engine& engine, const Query& query) {
  return {{"predicate", GetPredicate(engine, query.First("target"))}};
}

template <json::object (*kAnswer)(Engine&, const Query&)>
std::string Serialized(Engine& engine, const Query& query) {
  json::object answer = kAnswer(engine, query);
  answer["revision"] = engine.revision();
  return json::serialize(answer);
}

}  // namespace

Question FindQuestion(std::string_view name) {
  constexpr std::pair<std::string_view, Question> kQuestions[] = {
      {"summary", Serialized<Summary>},   {"overview", Serialized<Overview>},
      {"scope", Serialized<Scope>},       {"slice", Serialized<Slice>},
      {"search", Serialized<Search>},     {"details", Serialized<Details>},
      {"features", Serialized<Features>}, {"fingerprint", Serialized<Fingerprint>},
      {"deadness", Serialized<Deadness>},
  };
  for (const auto& [known, question] : kQuestions) {
    if (known == name) return question;
  }
  return nullptr;
}

std::string ToJson(const Error& error) { return json::serialize(Json(error)); }

}  // namespace phasor::http
