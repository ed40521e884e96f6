#include "engine/lineage/weights.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <ranges>

#include "engine/base/sorted.h"
#include "engine/graph/scan.h"
#include "engine/graph/side_by_side.h"
#include "engine/lineage/checkpoint_keys.h"
#include "engine/lineage/op_digest.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/model_edits.h"
#include "engine/tensorflow/wire.h"

namespace phasor {
namespace {

using CheckpointState = tf::WeightTable::Checkpoint;

constexpr std::size_t kLeastConstBytes = 1024;
/// A resource that is restored from more keys than this counts as reading all, which bounds the
/// work.
constexpr std::size_t kMostKeysHeld = 64;
/// The shared name by which a node asks for a resource of its own.
constexpr std::string_view kAnonymousName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

bool MakesResource(const Graph& graph, VertexId node) {
  const std::string_view op = graph.Definition(node).op;
  const bool creates = graph.DataInputs(node).empty() || op.starts_with("Mutable");
  const tf::OpFacts* facts = creates ? graph.catalog().Find(op) : nullptr;
  return facts != nullptr && facts->stateful && facts->FindAttr("shared_name") != nullptr &&
         graph[node].op_class != tf::OpClass::kTable;
}

tf::WeightTable TableOf(const Graph& graph) {
  return tf::WeightTable::Decode(graph.envelope().weights);
}

/// True for a saver's list of the checkpoint's keys.
bool IsOnlyForSaver(const Graph& graph, VertexId node) {
  bool by_saver = false;
  bool by_other = false;
  graph.ForEachConsumer(node, [&](const Edge& use) {
    const std::string_view op = graph.Definition(use.reader).op;
    (op == "SaveV2" || op == "RestoreV2" ? by_saver : by_other) = true;
  });
  return by_saver && !by_other;
}

std::vector<Weight> ListConsts(const Graph& graph) {
  std::vector<Weight> list;
  ForEachNode(graph, [&](VertexId node) {
    const tf::Definition definition = graph.Definition(node);
    if (definition.details.size() < kLeastConstBytes || definition.op != "Const") return;
    if (IsOnlyForSaver(graph, node)) return;
    const auto tensor = definition.Find("value").value_or(tf::AttrValue()).Tensor();
    Weight weight = {tf::SummarizeTensor(tensor.value_or("")), std::string(graph.Name(node))};
    weight.nodes = {node};
    if (weight.bytes >= kLeastConstBytes) list.push_back(std::move(weight));
  });
  return list;
}

Weights ListTensors(const Graph& graph, std::string_view meta_graph, const tf::WeightTable& table) {
  Weights weights;
  boost::unordered_flat_map<std::string_view, std::size_t> places;
  for (const auto& [key, tensor] : table.tensors) {
    places.emplace(key, weights.list.size());
    weights.list.push_back({tensor, key, key});
  }
  for (const auto& [node, holding] : FindHoldings(graph, meta_graph, table)) {
    if (holding.any) weights.other_holders.push_back(node);
    for (const std::string& key : holding.keys) {
      Weight& weight = weights.list[places.at(key)];
      weight.nodes.push_back(node);
      weight.name = weight.nodes.size() == 1 && holding.keys.size() == 1 ? graph.Name(node) : key;
    }
  }
  return weights;
}

/// Why a graph that has no table of its checkpoint needs one. Empty if it does not.
std::string WhyUnlisted(const Graph& graph, std::string_view meta_graph) {
  for (const VertexId digest : graph.All(VertexKind::kDigest)) {
    if (graph.Text(digest).starts_with(kVariablesPrefix)) {
      return "the graph has only one digest for its whole checkpoint; load the model again";
    }
  }
  // Without a saver, import_meta_graph makes one for the variables of this collection.
  const bool has_variables =
      !tf::HasSaver(meta_graph) &&
      tf::wire::FindInMap(meta_graph, tf::MetaGraphField::kCollection, "variables");
  if (!has_variables && FindRestoredKeys(graph, meta_graph).empty()) return {};
  return "the model's checkpoint is missing: 'variables/variables.index' beside a SavedModel, or "
         "the '.index' of the same name beside a .meta file; copy the whole model again";
}

/// Takes out of both lists each pair that agrees in `member`. If its digests differ, `changed` gets
/// its name.
void MatchWeights(std::vector<Weight>& before, std::vector<Weight>& after,
                  std::string Weight::* member, std::vector<std::string>& changed) {
  std::multimap<std::string, Weight> unmatched;
  for (Weight& weight : before) {
    std::string value = weight.*member;
    unmatched.emplace(std::move(value), std::move(weight));
  }
  std::erase_if(after, [&](const Weight& weight) {
    const auto old = (weight.*member).empty() ? unmatched.end() : unmatched.find(weight.*member);
    if (old == unmatched.end()) return false;
    if (old->second.digest != weight.digest) changed.push_back(weight.name);
    unmatched.erase(old);
    return true;
  });
  before.clear();
  for (auto& [value, weight] : unmatched) before.push_back(std::move(weight));
}

}  // namespace

std::map<VertexId, Holding> FindHoldings(const Graph& graph, std::string_view meta_graph,
                                         const tf::WeightTable& table) {
  // Nodes with one shared name open the same resource.
  std::map<std::string_view, Holding> by_name;
  std::map<VertexId, Holding*> by_node;
  const auto holding_of = [&](VertexId node) -> Holding& {
    const std::string_view shared = SharedName(graph.Definition(node));
    const bool own = shared.empty() || shared == kAnonymousName;
    return *(by_node[node] = &by_name[own ? graph.Name(node) : shared]);
  };
  const std::map<VertexId, CheckpointKeys> restored = FindRestoredKeys(graph, meta_graph);
  for (const auto& [node, found] : restored) {
    Holding& holding = holding_of(node);
    holding.any |= !found.plain;
    for (const std::string& key : found.keys) {
      table.tensors.contains(key) ? holding.keys.push_back(key) : void(holding.any = true);
    }
  }
  for (const VertexId node : graph.All(VertexKind::kNode)) {
    if (restored.contains(node) || !MakesResource(graph, node)) continue;
    Holding& holding = holding_of(node);
    // Without a saver, a loader makes one that restores each variable by its name.
    if (const std::string name(graph.Name(node)); table.tensors.contains(name)) {
      holding.keys.push_back(name);
    } else {
      holding.any |= restored.empty();
    }
  }
  for (auto& [name, holding] : by_name) {
    SortUnique(holding.keys);
    if (holding.keys.size() > kMostKeysHeld) holding = {.any = true};
  }
  std::map<VertexId, Holding> holdings;
  for (const auto& [node, holding] : by_node) holdings.emplace_hint(holdings.end(), node, *holding);
  return holdings;
}

Weights FindWeights(const Graph& graph) {
  const tf::Envelope envelope = graph.envelope();
  const tf::WeightTable table = tf::WeightTable::Decode(envelope.weights);
  Weights weights;
  if (table.checkpoint == CheckpointState::kRead) {
    weights = ListTensors(graph, envelope.meta_graph_rest, table);
  } else {
    weights.unread =
        table.unread.empty() ? WhyUnlisted(graph, envelope.meta_graph_rest) : table.unread;
    if (weights.unread.empty()) weights.list = ListConsts(graph);
  }
  std::ranges::sort(weights.list, [](const Weight& a, const Weight& b) {
    return std::tie(b.bytes, a.name, a.key) < std::tie(a.bytes, b.name, b.key);
  });
  return weights;
}

std::vector<std::string> ChangedWeights(const Graph& before, const Graph& after) {
  Weights old;
  Weights now;
  RunSideBySide(
      before, after, [&] { old = FindWeights(before); }, [&] { now = FindWeights(after); });
  if (!old.unread.empty() || !now.unread.empty()) {
    const bool old_lacks = TableOf(before).checkpoint == CheckpointState::kFileMissing;
    if (old_lacks == (TableOf(after).checkpoint == CheckpointState::kFileMissing)) return {};
    Refuse(ErrorKind::kBadFile, "cannot compare the weights: in the {} model, {}",
           old_lacks ? "first" : "second", old_lacks ? old.unread : now.unread);
  }
  std::vector<std::string> changed;
  for (std::string Weight::* member :
       {&Weight::name, &Weight::key, static_cast<std::string Weight::*>(&Weight::digest)}) {
    MatchWeights(old.list, now.list, member, changed);
  }
  for (const Weight& weight : old.list) changed.push_back(weight.name);
  for (const Weight& weight : now.list) changed.push_back(weight.name);
  SortUnique(changed);
  return changed;
}

bool LacksWeights(const Graph& graph) {
  const CheckpointState state = TableOf(graph).checkpoint;
  if (state == CheckpointState::kRead) return false;
  const auto restored = FindRestoredKeys(graph);
  return std::ranges::any_of(std::views::keys(restored), [&](VertexId holder) {
    return state == CheckpointState::kFileMissing || !graph[holder].Has(kDigested);
  });
}

std::vector<std::string> ChangedAssets(const Graph& before, const Graph& after) {
  std::vector<std::pair<std::string, std::string>> differing;
  std::ranges::set_symmetric_difference(TableOf(before).assets, TableOf(after).assets,
                                        std::back_inserter(differing));
  auto names = std::ranges::to<std::vector>(std::views::keys(differing));
  SortUnique(names);
  return names;
}

}  // namespace phasor
