#include "engine/lineage/alternatives.h"

#include <algorithm>
#include <ranges>

#include "engine/base/walk.h"
#include "engine/graph/calls.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/wire.h"

namespace phasor {
namespace {

// TensorFlow 1.13 wrote `experimental_` in front of both.
constexpr std::string_view kInterfaceAttr = "api_implements";
constexpr std::string_view kPreferredDeviceAttr = "api_preferred_device";

/// The text of the function's attribute whose name ends so.
std::optional<std::string_view> FindFunctionAttr(std::string_view function_def,
                                                 std::string_view name) {
  for (const tf::Attr& attr : tf::ReadAttrs(function_def, tf::FunctionField::kAttr)) {
    if (attr.name.ends_with(name)) return attr.value.String();
  }
  return std::nullopt;
}

std::string WithoutPreferredDevice(std::string_view function_def) {
  namespace wire = tf::wire;
  std::string kept;
  for (const wire::Field& field : wire::Fields(function_def)) {
    const bool is_device =
        field.IsBytes(tf::FunctionField::kAttr) &&
        wire::BytesOf(field.bytes, wire::kMapKey).ends_with(kPreferredDeviceAttr);
    if (!is_device) kept += field.raw;
  }
  return kept;
}

Digest HashInAnyOrder(std::vector<Digest> digests) {
  std::ranges::sort(digests);
  return Digest::Of(BytesOfAll<Digest>(digests));
}

}  // namespace

bool HasInterfaceLabel(std::string_view function_def) {
  return !FindFunctionAttr(function_def, kInterfaceAttr).value_or("").empty();
}

Alternatives::Alternatives(const Graph& graph, const Order& order) : graph_(graph), order_(order) {
  for (const VertexId function : graph.All(VertexKind::kFunction)) Add(function);
}

void Alternatives::Add(VertexId function) {
  const std::string_view text = graph_.Text(function);
  const std::string_view label = FindFunctionAttr(text, kInterfaceAttr).value_or("");
  if (label.empty()) return;
  // Each half of a gradient names the other half, and is swapped only for a half like itself.
  const char part = FindFunctionAttr(text, "forward_function_name")    ? 'b'
                    : FindFunctionAttr(text, "backward_function_name") ? 'f'
                                                                       : '-';
  const std::string& key = labels_[function] = part + std::string(label);
  const std::string_view device = FindFunctionAttr(text, kPreferredDeviceAttr).value_or("");
  if (!device.empty()) groups_[key].candidates.emplace(function, device);
}

std::vector<VertexId> Alternatives::Update(std::span<const VertexId> touched) {
  if (labels_.empty() && graph_.Count(VertexKind::kFunction) == 0) return {};
  bool outdated = false;
  for (const VertexId id : touched) {
    if (const auto old = labels_.extract(id)) {
      outdated = true;
      if (groups_.contains(old.mapped())) groups_[old.mapped()].candidates.erase(id);
    }
    const bool is_function = graph_.Exists(id) && graph_.Kind(id) == VertexKind::kFunction;
    if (is_function && graph_[id].defined()) Add(id);
    outdated |=
        labels_.contains(id) || as_written_.contains(id) || (is_function && !knows_all_answers_);
  }
  if (!outdated) return {};
  knows_all_answers_ = true;
  as_written_.clear();
  std::erase_if(groups_, [](const auto& entry) { return entry.second.candidates.empty(); });
  for (auto& [key, group] : groups_) group.summary.reset();
  return {std::from_range, std::views::keys(labels_)};
}

std::optional<FunctionDigest> Alternatives::Of(VertexId function) {
  const auto label = labels_.find(function);
  const auto found = label == labels_.end() ? groups_.end() : groups_.find(label->second);
  if (found == groups_.end()) return std::nullopt;
  Group& group = found->second;
  if (group.candidates.size() == 1 && group.candidates.contains(function)) return std::nullopt;
  if (!group.summary) Summarize(group);
  return group.common_digest == AsWritten(function).digest ? std::nullopt : group.summary;
}

// The candidates may call functions that are recursive, or that have alternatives themselves.
// AsWritten() looks into neither, so each is added here.
void Alternatives::Summarize(Group& group) {
  FunctionDigest summary = HashCandidates(group);
  SparseWalk<VertexId> walk;
  for (const auto& [candidate, device] : group.candidates) walk.AddOnce(candidate);
  std::vector<Digest> parts;
  walk.Run([&](VertexId id) {
    if (order_.LoopOf(id) != VertexId::kNone) {
      parts.push_back(Hasher().Add(AsWritten(id).digest).Text(graph_.Name(id)).Finish());
    }
    for (const Edge& callee : graph_.Edges(id)) walk.AddOnce(callee.source);
    const auto label = labels_.find(id);
    const auto inner = label == labels_.end() ? groups_.end() : groups_.find(label->second);
    if (inner == groups_.end() || group.candidates.contains(id)) return;
    const FunctionDigest others = HashCandidates(inner->second);
    parts.push_back(Hasher().Add(AsWritten(id).digest).Add(others.digest).Finish());
    summary.has_identity |= others.has_identity;
    summary.stateful |= others.stateful;
    for (const auto& [candidate, device] : inner->second.candidates) walk.AddOnce(candidate);
  });
  const Digest first = AsWritten(group.candidates.begin()->first).digest;
  const bool all_alike =
      parts.empty() && std::ranges::all_of(std::views::keys(group.candidates), [&](VertexId id) {
        return AsWritten(id).digest == first;
      });
  group.common_digest = all_alike ? std::optional(first) : std::nullopt;
  summary.digest = Hasher().Add(summary.digest).Add(HashInAnyOrder(std::move(parts))).Finish();
  group.summary = summary;
}

FunctionDigest Alternatives::HashCandidates(const Group& group) {
  FunctionDigest all;
  std::vector<Digest> parts;
  for (const auto& [candidate, device] : group.candidates) {
    const FunctionDigest& one = AsWritten(candidate);
    parts.push_back(Hasher("alternative").Text(device).Add(one.digest).Finish());
    all.has_identity |= one.has_identity;
    all.stateful |= one.stateful;
  }
  all.digest = HashInAnyOrder(std::move(parts));
  return all;
}

const FunctionDigest& Alternatives::AsWritten(VertexId function) {
  SparseWalk<VertexId> walk;
  const auto reach = [&](VertexId id) {
    if (!as_written_.contains(id)) walk.AddOnce(id);
  };
  reach(function);
  std::vector<VertexId> missing =
      walk.Run([&](VertexId id) { std::ranges::for_each(graph_.Edges(id), reach, &Edge::source); });
  std::ranges::sort(missing, {}, [&](VertexId id) { return order_.Label(id); });
  for (const VertexId id : missing) {
    const auto by_name = [](std::string_view name) {
      return FunctionDigest{.digest = Digest::Of(name), .stateful = true};
    };
    const auto of_callee = [&](std::string_view name) {
      const VertexId callee = FindFunction(graph_, name);
      const bool is_known = callee != VertexId::kNone && order_.UnitOf(callee) != order_.UnitOf(id);
      return is_known ? as_written_.at(callee) : by_name(name);
    };
    as_written_[id] = graph_[id].defined()
                          ? DigestFunction(WithoutPreferredDevice(graph_.Text(id)), graph_,
                                           of_callee, IdentityNames::kCount)
                          : by_name(graph_.Name(id));
  }
  return as_written_.at(function);
}

}  // namespace phasor
