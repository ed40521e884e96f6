#include "engine/served/value_graph.h"

#include <format>
#include <map>
#include <ranges>
#include <tuple>

#include "engine/deadness/deadness.h"
#include "engine/graph/names.h"
#include "engine/lineage/op_digest.h"
#include "engine/lineage/precise/state_use.h"
#include "engine/served/served.h"
#include "engine/served/value_edges.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/node_details.h"

namespace phasor::served {
namespace {

bool IsTableOp(std::string_view op) { return op.contains("Table"); }

/// Null if the graph has no Switch, or if the analysis fails or does not apply: the Merges that
/// stand for an If or a While are not live when a real one would be.
const deadness::Liveness* DeadnessOf(ServedGraph& served) {
  const Graph& graph = served.graph();
  bool has_switch = false;
  bool has_lowered_merge = false;
  ForEachNode(graph, [&](VertexId node) {
    has_switch |= graph[node].op_class == tf::OpClass::kSwitch;
    has_lowered_merge |= graph[node].op_class == tf::OpClass::kMerge && served.IsWiring(node);
  });
  if (!has_switch || has_lowered_merge) return nullptr;
  auto& analysis = served.engine().state().Get<deadness::Deadness>();
  return Attempt([&] { analysis.Settle(); }) ? &analysis : nullptr;
}

class ValueEditor {
 public:
  ValueEditor(ServedGraph& served, bool keep_names)
      : graph_(served.graph()), edges_(graph_, DeadnessOf(served)), keep_names_(keep_names) {}

  Batch Run() && {
    // Initializers are retracted, since a table's readers get edges from its writers instead.
    Retraction initializers;
    for (const VertexId id : graph_.All(VertexKind::kInitializer)) {
      initializers.table_initializers.push_back(NameOf(graph_, id));
    }
    batch_.Retract(initializers);
    for (const auto& [resource, writers] : edges_.writers()) {
      gathered_[resource] = Gather(std::format("{:016x}", Hash64(resource)), writers);
    }
    outside_ = Gather("outside", edges_.outside_writers());
    unknown_ = Gather("any resource", edges_.unknown_writers());
    ForEachNode(graph_, [&](VertexId node) { Rewrite(node); });
    return std::move(batch_);
  }

 private:
  /// Adds a node that depends on the writers only through a back edge, and gives its name.
  std::string Gather(std::string_view what, std::span<const VertexId> writers) {
    if (writers.empty()) return "";
    std::string name = std::format("writes to {}", what);
    const auto is_taken = [&](const std::string& wanted) {
      return graph_.Find(VertexKind::kNode, wanted) != VertexId::kNone;
    };
    while (is_taken(name) || is_taken(name + "/next")) name += '_';
    const std::string next = name + "/next";
    std::vector<std::string> inputs;
    inputs.reserve(writers.size());
    for (const VertexId writer : writers) inputs.push_back(std::format("^{}", graph_.Name(writer)));
    Put(next, {"NextIteration", ""}, inputs);
    Put(name, {"Merge", ""}, {next});
    return name;
  }

  void Put(std::string_view name, tf::Definition definition,
           const std::vector<std::string>& inputs) {
    batch_.Put(name, definition, std::vector<std::string_view>(inputs.begin(), inputs.end()));
  }

  bool MakesHandle(VertexId node) const {
    return UseOfState(graph_.Definition(node), graph_.catalog()).makes_handle;
  }

  std::vector<std::string> WritesSeenBy(VertexId node) const {
    std::vector<std::string> writes;
    for (const Edge& input : graph_.DataInputs(node)) {
      const std::string_view resource = edges_.WrittenResource(input.source);
      if (!resource.empty()) writes.push_back(gathered_.at(resource));
      if (!unknown_.empty() && MakesHandle(input.source)) writes.push_back(unknown_);
    }
    if (!outside_.empty() && UseOfState(graph_.Definition(node), graph_.catalog()).reads_outside) {
      writes.push_back(outside_);
    }
    return writes;
  }

  bool LosesName(VertexId node) const {
    const std::string_view op = graph_.Definition(node).op;
    return (!keep_names_ || IsTableOp(op)) && op != "Placeholder" && MakesHandle(node) &&
           (graph_[node].Has(kDigested) || !edges_.WrittenResource(node).empty());
  }

  void Rewrite(VertexId node) {
    const std::vector<std::string> writes = WritesSeenBy(node);
    const bool loses_name = LosesName(node);
    const auto counts = [&](const Edge& input) { return edges_.Counts(input); };
    if (writes.empty() && !loses_name && std::ranges::all_of(graph_.Inputs(node), counts)) return;
    std::vector<std::string> inputs;
    for (const Edge& input : graph_.Inputs(node)) {
      if (counts(input)) AppendInput(graph_, input, inputs.emplace_back());
    }
    inputs.insert_range(inputs.begin() + std::ssize(graph_.DataInputs(node)), writes);
    tf::Definition definition = graph_.Definition(node);
    std::string details;
    if (loses_name) {
      details = tf::WithAttr(definition, kFormerNameAttr, tf::StringAttr(edges_.ResourceOf(node)));
      details = tf::WithAttr({definition.op, details}, "shared_name", tf::StringAttr("-"));
      definition.details = details;
    }
    Put(graph_.Name(node), definition, inputs);
  }

  const Graph& graph_;
  const ValueEdges edges_;
  bool keep_names_;
  boost::unordered_flat_map<std::string_view, std::string> gathered_;
  std::string outside_;
  std::string unknown_;
  Batch batch_;
};

/// False if the node also waits for something, stands for more than its input, or is not
/// understood.
bool OnlyHandsOn(const Graph& graph, VertexId node, bool inputs_may_be_dead) {
  const tf::Definition definition = graph.Definition(node);
  if (definition.op != "Identity" && definition.op != "IdentityN") return false;
  const std::size_t count = definition.op == "Identity"
                                ? 1
                                : definition.Find("T").value_or(tf::AttrValue()).Types().size();
  return graph.Inputs(node).size() == count && graph.DataInputs(node).size() == count &&
         (count == 1 || !inputs_may_be_dead) && !graph[node].Has(kHasStandIn) &&
         !graph[node].Has(kDigested) && !graph[node].Has(kCaptured) &&
         UnknownFields(tf::TypeOf(tf::Message::kNodeDef), definition.details).empty();
}

}  // namespace

ValueGraphs::ValueGraphs(Engine& engine)
    : engine_(engine),
      flattener_(ModelOf(engine), engine.state().context()),
      contents_(engine.state(), ModelOf(engine), false) {}

std::set<std::string_view> ValueGraphs::ResourceNames() const {
  const Graph& graph = model().graph();
  std::set<std::string_view> names;
  ForEachNode(graph, [&](VertexId node) {
    const tf::Definition definition = graph.Definition(node);
    if (IsTableOp(definition.op) || !UseOfState(definition, graph.catalog()).makes_handle) return;
    const std::string_view shared = SharedName(definition);
    names.insert(shared.empty() ? graph.Name(node) : shared);
  });
  return names;
}

ServedGraph ValueGraphs::Build(const EntryPoint& entry, bool every_node, bool keep_names) {
  ServedGraph served;
  served.Update(flattener_, entry, {.every_node = every_node, .lower = true}, &contents_);
  // The batch is refused if a write would make an analyzer need itself. Every edge then stays, so
  // the diff may report too much, but never too little.
  std::ignore = served.engine().Apply(ValueEditor(served, keep_names).Run().bytes());
  served.engine().SetCancelFlag(engine_.state().meter.cancel);
  return served;
}

void BypassIdentities(ServedGraph& served) {
  const Graph& graph = served.graph();
  const Order& order = served.engine().state().order;
  bool has_switch = false;
  ForEachNode(graph,
              [&](VertexId node) { has_switch |= graph[node].op_class == tf::OpClass::kSwitch; });
  // For each Identity, where the value at each of its outputs was computed.
  std::map<VertexId, std::vector<Endpoint>> origins;
  const auto origin_of = [&](const Edge& edge) {
    const auto found = origins.find(edge.source);
    const bool is_bypassed = found != origins.end() && edge.port != kControlPort &&
                             edge.port < std::ssize(found->second);
    return is_bypassed ? found->second[edge.port] : edge.endpoint();
  };
  for (VertexId id = order.Next(VertexId::kNone); id != VertexId::kNone; id = order.Next(id)) {
    if (!graph.IsNode(id) || !OnlyHandsOn(graph, id, has_switch)) continue;
    origins.emplace(
        id, std::vector(std::from_range, graph.Inputs(id) | std::views::transform(origin_of)));
  }

  Batch batch;
  ForEachNode(graph, [&](VertexId node) {
    for (const Edge& input : graph.DataInputs(node)) {
      if (!origins.contains(input.source)) continue;
      batch.Connect(NameOf(graph, origin_of(input)), graph.Name(node), graph.SlotOf(input));
    }
  });
  Signature signature;
  for (const VertexId id : graph.All(VertexKind::kOutput)) {
    NamedTensors& output = signature.outputs.emplace_back(std::string(graph.Name(id)));
    for (const Edge& component : graph.Edges(id))
      output.tensors.push_back(NameOf(graph, origin_of(component)));
  }
  batch.Declare(signature);
  OrRefuse(served.engine().Apply(batch.bytes()));
}

}  // namespace phasor::served
