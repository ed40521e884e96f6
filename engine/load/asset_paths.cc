#include "engine/load/asset_paths.h"

#include <algorithm>
#include <array>

namespace phasor {
namespace {

using RefKind = tf::BodyRef::Kind;

/// They read the file, or do nothing with the path.
constexpr auto kOpsThatEndAPath = std::to_array<std::string_view>(
    {"InitializeTableFromTextFile", "InitializeTableFromTextFileV2", "ReadFile", "TextLineDataset",
     "TFRecordDataset", "TFRecordDatasetV2", "VarIsInitializedOp", "IsVariableInitialized"});
constexpr auto kOpsThatPassAPath =
    std::to_array<std::string_view>({"Identity", "ReadVariableOp", "PlaceholderWithDefault"});

}  // namespace

bool AssetPaths::OpensOnlyItsFile(VertexId node) {
  std::set<Carrier> seen;
  std::vector<Carrier> next = {{VertexId::kNone, RefKind::kNode, std::to_underlying(node)}};
  while (!next.empty()) {
    const Carrier carrier = next.back();
    next.pop_back();
    if (seen.insert(carrier).second && !Follow(carrier, next)) return false;
  }
  return true;
}

const AssetPaths::Body& AssetPaths::BodyOf(VertexId function) {
  const auto [entry, added] = bodies_.try_emplace(function);
  Body& body = entry->second;
  if (!added) return body;
  body.function = tf::ParseFunction(graph_.Text(function));
  for (std::uint32_t node = 0; node < body.function.nodes.size(); ++node) {
    for (std::uint32_t slot = 0; const tf::BodyRef& ref : body.function.nodes[node].inputs) {
      if (!ref.control) body.uses.insert({{function, ref.kind, ref.index}, {node, slot++}});
    }
  }
  for (const tf::BodyRef& ref : body.function.returns) {
    body.returned.insert({function, ref.kind, ref.index});
  }
  return body;
}

bool AssetPaths::Follow(const Carrier& carrier, std::vector<Carrier>& next) {
  bool in_view = true;
  if (carrier.function == VertexId::kNone) {
    graph_.ForEachConsumer(VertexId{carrier.index}, [&](const Edge& use) {
      if (use.kind != EdgeKind::kData) return;
      in_view &= FollowUse({VertexId::kNone, RefKind::kNode, std::to_underlying(use.reader)},
                           graph_.Definition(use.reader), graph_.SlotOf(use), next);
    });
    return in_view;
  }
  const Body& body = BodyOf(carrier.function);
  for (auto [use, end] = body.uses.equal_range(carrier); use != end; ++use) {
    const auto [node, slot] = use->second;
    in_view &= FollowUse({carrier.function, RefKind::kNode, node},
                         body.function.nodes[node].definition, slot, next);
  }
  return in_view && !body.returned.contains(carrier);
}

bool AssetPaths::FollowUse(const Carrier& reader, tf::Definition definition, std::uint32_t slot,
                           std::vector<Carrier>& next) const {
  const std::string_view op = definition.op;
  if (op == "StatefulPartitionedCall" || op == "PartitionedCall") {
    const auto named = definition.Find("f").value_or(tf::AttrValue()).Functions();
    const VertexId callee =
        graph_.Find(VertexKind::kFunction, named.empty() ? "" : named.front().name);
    next.push_back({callee, RefKind::kArgument, slot});
    return graph_[callee].defined();
  }
  if ((op == "Assign" || op == "AssignVariableOp") && reader.function == VertexId::kNone) {
    const VertexId variable = graph_.DataInputs(VertexId{reader.index}).front().source;
    next.push_back(reader);
    next.push_back({VertexId::kNone, RefKind::kNode, std::to_underlying(variable)});
    return graph_.Definition(variable).op.starts_with("Var");
  }
  if (!std::ranges::contains(kOpsThatPassAPath, op)) {
    return std::ranges::contains(kOpsThatEndAPath, op);
  }
  next.push_back(reader);
  return true;
}

}  // namespace phasor
