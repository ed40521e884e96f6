#include "daemon/http/json_forms.h"

#include <algorithm>
#include <boost/json/value_from.hpp>
#include <ranges>

namespace phasor::http {
namespace {

constexpr std::size_t kMostDifferences = 100;
constexpr std::size_t kMostCausesSent = 4;

json::object With(json::object object, const json::object& more) {
  object.insert(more.begin(), more.end());
  return object;
}

}  // namespace

json::value Json(const std::string& text) { return json::string(text); }

json::object Json(const Error& error) {
  return {{"error", KindName(error.kind)}, {"message", error.message}};
}

json::object Json(const ServedOp& count) { return {{"op", count.op}, {"nodes", count.nodes}}; }

json::object Json(const Rename& rename) { return {{"from", rename.from}, {"to", rename.to}}; }

json::object Json(const Difference& difference) {
  return {{"target", difference.target}, {"causes", Json(difference.causes, kMostCausesSent)}};
}

json::object Json(const picture::ChangedOutput& output) {
  return With(Json(output.difference), {{"change", Word(output.change)}});
}

json::object Json(const picture::SignatureOutputs& outputs) {
  return {{"key", outputs.key},
          {"change", Word(outputs.change)},
          {"kept", Json(outputs.kept, kMostDifferences)},
          {"changed", Json(outputs.changed, kMostDifferences)}};
}

json::object Json(const picture::Item& item) {
  return {{"target", item.target},
          {"state", Word(item.state)},
          {"stale", item.stale},
          {"label", item.label}};
}

json::object Json(const picture::Tensor& tensor) {
  return {{"name", tensor.name}, {"type", tensor.type}, {"bytes", tensor.bytes}};
}

json::object Json(const picture::Note& note) {
  return {{"change", Word(note.change)}, {"name", note.name}, {"detail", note.detail}};
}

json::object Json(const picture::Port& port) {
  return {{"name", port.name}, {"target", port.target}, {"type", port.type}};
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
                                         {"results", Json(box.results)},
                                         {"outputs", Json(box.outputs)},
                                         {"weights", Json(box.weights)},
                                         {"bytes", box.bytes},
                                         {"function", box.function},
                                         {"change", Word(box.change)},
                                         {"notes", Json(box.notes)}});
}

json::object Json(const picture::Arrow& arrow) {
  return {{"from", arrow.from},
          {"to", arrow.to},
          {"line", Word(arrow.line)},
          {"marked", arrow.marked},
          {"edges", arrow.edges},
          {"ports", json::value_from(arrow.ports)},
          {"slots", json::value_from(arrow.slots)}};
}

json::object Json(const picture::Column& column) {
  json::object states;
  for (std::uint8_t state = 0; const std::uint32_t count : column.states) {
    states[Word(picture::State{state++})] = count;
  }
  return {{"title", column.title}, {"states", std::move(states)}, {"stale", column.stale}};
}

json::object Json(const picture::Details& details) {
  return With(Json(picture::Item(details)),
              {{"node", details.node},
               {"op", details.op},
               {"wiring", details.wiring},
               {"signature", details.signature},
               {"analyzer", details.analyzer},
               {"value", details.value},
               {"phase", details.phase},
               {"definition", details.definition},
               {"shortened", details.shortened},
               {"tensors", Json(details.tensors)},
               {"reads", Json(details.reads)},
               {"waits_for", Json(details.waits_for)},
               {"path", JsonArray(details.path)},
               {"skipped", details.skipped},
               {"problem", details.error ? json::value(Json(*details.error)) : nullptr}});
}

json::object Json(const picture::Picture& picture, std::string_view kind) {
  const auto [first, next, count] = picture.page;
  return {{"kind", kind},
          {"boxes", JsonArray(picture.boxes)},
          {"arrows", JsonArray(picture.arrows)},
          {"columns", JsonArray(picture.columns)},
          {"complete", picture.complete},
          {"full", picture.full},
          {"arrows_left_out", picture.arrows_left_out},
          {"page", {{"first", first}, {"next", next}, {"count", count}}},
          {"all_phases", Json(picture.all_phases)},
          {"phases", picture.phases}};
}

json::object Json(const picture::DiffPicture& drawn) {
  const ModelDiff& diff = drawn.diff;
  std::vector<Rename> renamed = diff.renamed;
  renamed.append_range(diff.renumbered);
  json::object labels;
  const auto label = [&](const std::string& target) {
    if (const auto found = drawn.labels.find(target); found != drawn.labels.end())
      labels[target] = found->second;
  };
  std::ranges::for_each(diff.kept_analyzers | std::views::take(kMostDifferences), label);
  std::ranges::for_each(diff.changed_analyzers | std::views::take(kMostDifferences), label,
                        &Difference::target);
  json::object answer = Json(drawn.picture, "layers");
  answer["diff"] = {{"served_differs", diff.served_differs},
                    {"added", diff.added.size()},
                    {"removed", diff.removed.size()},
                    {"changed", diff.changed.size()},
                    {"nodes", Json(drawn.nodes)},
                    {"renamed", Json(renamed, kMostDifferences)},
                    {"weights", Json(diff.changed_weights, kMostDifferences)},
                    {"assets", Json(diff.changed_assets, kMostDifferences)},
                    {"outputs", Json(drawn.outputs)},
                    {"kept_analyzers", Json(diff.kept_analyzers, kMostDifferences)},
                    {"changed_analyzers", Json(diff.changed_analyzers, kMostDifferences)},
                    {"signatures", Json(drawn.signatures, kMostDifferences)},
                    {"labels", std::move(labels)},
                    {"other", Json(diff.other_changes, kMostDifferences)},
                    {"phases", json::value_from(diff.phases)}};
  return answer;
}

}  // namespace phasor::http
