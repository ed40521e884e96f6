#include "engine/questions/model.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "engine/graph/calls.h"
#include "engine/graph/function_uses.h"
#include "engine/graph/names.h"
#include "engine/graph/scan.h"
#include "engine/lineage/weights.h"
#include "engine/served/exposed_functions.h"
#include "engine/served/layers.h"
#include "engine/served/needed_nodes.h"
#include "engine/served/readers.h"
#include "engine/served/served.h"
#include "engine/structure/listing.h"
#include "engine/tensorflow/node_details.h"
#include "text/format.h"

namespace phasor {
namespace {

constexpr std::size_t kMostLayersListed = 1000;
constexpr std::size_t kMostWeightsListed = 5;

/// Counts ops, and those in the functions that were left closed, looking at each function once.
class OpCounter {
 public:
  explicit OpCounter(const EngineState& top) : graph_(top.graph), order_(top.order) {}

  void AddOp(std::string_view op, std::uint64_t times) { AddUpTo(counts_[op], times); }

  void AddWithBodies(tf::Definition node, std::uint64_t times) {
    bool follows_call = false;
    for (const FunctionUse& use : FunctionsNamed(node)) {
      const VertexId function = FindFunction(graph_, use.name);
      const bool runs = use.name == node.op || (use.entered && node.op != "SymbolicGradient");
      // The served graph holds one copy of a recursive function, which stands for all.
      if (!runs || function == VertexId::kNone || order_.LoopOf(function) != VertexId::kNone) {
        continue;
      }
      AddUpTo(calls_[{order_.Label(function), function}], times);
      follows_call = CalledBy(graph_, node).has_value();
    }
    if (!follows_call) AddOp(node.op, times);
  }

  std::vector<ServedOp> Finish() && {
    // Callers come after their callees in the order.
    while (!calls_.empty()) {
      const auto last = calls_.extract(std::prev(calls_.end()));
      const tf::Function function = tf::ParseFunction(graph_.Text(last.key().second));
      for (const tf::BodyNode& node : function.nodes) AddWithBodies(node.definition, last.mapped());
    }
    std::vector<ServedOp> ops;
    ops.reserve(counts_.size());
    for (const auto& [op, nodes] : counts_) ops.push_back({std::string(op), nodes});
    std::ranges::stable_sort(ops, std::greater(), &ServedOp::nodes);
    return ops;
  }

 private:
  static void AddUpTo(std::uint64_t& count, std::uint64_t more) {
    count = std::min(count + more, std::uint64_t{1} << 62);
  }

  const Graph& graph_;
  const Order& order_;
  std::map<std::string_view, std::uint64_t> counts_;
  std::map<std::pair<std::uint64_t, VertexId>, std::uint64_t> calls_;
};

class ModelSummarizer {
 public:
  explicit ModelSummarizer(Engine& engine)
      : engine_(engine),
        model_(served::ModelOf(engine)),
        served_(served::ServedGraphOf(engine)),
        graph_(served_.graph()),
        producer_(tf::Summarize(model_.envelope()).producer) {
    if (served_.is_top()) {
      nodes_.assign_range(served::NeededNodes(model_, model_.main()).nodes());
    } else {
      ForEachNode(graph_, [&](VertexId node) { nodes_.push_back(node); });
    }
  }

  ModelSummary Run() && {
    CountOps();
    for (const served::ExposedFunction& function : model_.main().functions) AddFunction(function);
    const Weights weights = FindWeights(model_.graph());
    AddWeights(weights);
    AddLayers(weights);
    return std::move(summary_);
  }

 private:
  void CountOps() {
    OpCounter counter(engine_.state());
    std::vector<std::uint32_t> plain(graph_.definitions().capacity());
    for (const VertexId node : nodes_) {
      if (served_.IsWiring(node)) continue;
      const DefinitionId definition = graph_[node].definition;
      const bool closed = !served_.is_top() && !served_.Find(node)->opened &&
                          graph_.definitions().NamesFunctions(definition);
      closed ? counter.AddWithBodies(graph_.Definition(node), 1)
             : void(++plain[std::to_underlying(definition)]);
    }
    bool has_feed_points = false;
    for (std::uint32_t i = 0; i < plain.size(); ++i) {
      if (plain[i] == 0) continue;
      const std::string_view op = graph_.definitions()[DefinitionId{i}].op;
      counter.AddOp(op, plain[i]);
      has_feed_points |= served::IsFeedPoint(op);
    }
    summary_.ops = std::move(counter).Finish();
    if (!has_feed_points) return;
    std::vector<VertexId> points;
    std::ranges::copy_if(nodes_, std::back_inserter(points), [&](VertexId node) {
      return served::IsFeedPoint(graph_.Definition(node).op);
    });
    summary_.feed_points = SortedNames(graph_, points);
  }

  void AddFunction(const served::ExposedFunction& function) {
    std::vector<std::string> traces;
    for (const std::string_view trace : function.traces) {
      std::vector<std::string> types;
      for (const served::Argument& argument : ArgumentsOf(model_, trace)) {
        const tf::Definition placeholder = {"Placeholder", argument.details};
        types.push_back(TypeText(placeholder.Find("dtype").value_or(tf::AttrValue()).Type(),
                                 placeholder.Find("shape").value_or(tf::AttrValue()).Shape()));
      }
      if (std::string text = Join(types, ", "); !std::ranges::contains(traces, text)) {
        traces.push_back(std::move(text));
      }
    }
    summary_.functions.push_back({function.name, Join(traces, " | ")});
  }

  void AddWeights(const Weights& weights) {
    summary_.weights_unread = weights.unread;
    if (weights.list.empty()) return;
    const auto readers = SignaturesByNode(engine_);
    const auto is_read = [&](VertexId node) { return readers.contains(node); };
    const bool any_may_be_read = std::ranges::any_of(weights.other_holders, is_read);
    for (const Weight& weight : weights.list) {
      summary_.weight_bytes += weight.bytes;
      if (weight.nodes.empty() ? any_may_be_read : std::ranges::any_of(weight.nodes, is_read)) {
        summary_.served_weight_bytes += weight.bytes;
      }
      if (summary_.largest_weights.size() == kMostWeightsListed) continue;
      summary_.largest_weights.push_back(
          {weight.name, TypeText(weight.type, weight.shape), weight.bytes});
    }
  }

  void AddLayers(const Weights& weights) {
    std::vector<served::Layer> layers = ListLayers(served_, nodes_);
    summary_.layer_count = layers.size();
    layers.resize(std::min(layers.size(), kMostLayersListed));
    std::multimap<VertexId, const Weight*> held;
    for (const Weight& weight : weights.list) {
      for (const VertexId node : weight.nodes) held.emplace(node, &weight);
    }
    for (const served::Layer& layer : layers) {
      std::set<const Weight*> read;
      for (const VertexId node : layer.nodes) {
        for (const Edge& input : graph_.DataInputs(node)) {
          const VertexId store = served::StoreBehind(graph_, input.endpoint());
          const auto [first, last] = held.equal_range(served_.OriginOf(store));
          for (auto entry = first; entry != last; ++entry) read.insert(entry->second);
        }
      }
      std::vector<std::string> types;
      types.reserve(layer.outputs.size());
      for (const auto [node, port] : layer.outputs) {
        types.push_back(TypeText(TypeOf(graph_, {node, port}),
                                 tf::StatedShape(graph_.Definition(node), port, producer_)));
      }
      SizedPart& part = summary_.layers.emplace_back(layer.scope, Join(types, ", "));
      for (const Weight* weight : read) part.bytes += weight->bytes;
    }
  }

  Engine& engine_;
  const served::Model& model_;
  served::ServedGraph& served_;
  const Graph& graph_;
  std::int32_t producer_;
  std::vector<VertexId> nodes_;
  ModelSummary summary_;
};

}  // namespace

ModelSummary SummarizeModel(Engine& engine) {
  served::CollectCounts(engine);
  return ModelSummarizer(engine).Run();
}

std::string TypeText(std::optional<tf::DataType> type,
                     const std::optional<std::vector<std::int64_t>>& shape) {
  const std::string name = type ? ShortTypeName(*type) : "?";
  if (!shape) return name + "[unknown]";
  std::vector<std::string> sizes;
  for (const std::int64_t size : *shape) sizes.push_back(size < 0 ? "?" : std::to_string(size));
  return std::format("{}[{}]", name, Join(sizes, ","));
}

std::optional<tf::DataType> TypeOf(const Graph& graph, Endpoint tensor) {
  const tf::Definition node = graph.Definition(tensor.vertex);
  const tf::OpFacts* facts = graph.catalog().Find(node.op);
  return facts != nullptr ? facts->OutputType(node, tensor.port) : std::nullopt;
}

}  // namespace phasor
