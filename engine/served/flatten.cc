#include "engine/served/flatten.h"

#include <algorithm>
#include <format>

#include "engine/base/threshold.h"
#include "engine/graph/calls.h"
#include "engine/served/call_opener.h"
#include "engine/served/exposed_functions.h"
#include "engine/served/needed_nodes.h"
#include "engine/tensorflow/node_details.h"

namespace phasor::served {
namespace {

/// Keeps what the roots need, and points each reader of an opened node at its body's result.
class Pruner {
 public:
  Pruner(FlatGraph& flat, Openings& openings)
      : flat_(flat), openings_(openings), needed_(flat.nodes.size()) {}

  void Need(FlatTensor& tensor) {
    for (stack_.push_back(&tensor); !stack_.empty();) {
      FlatTensor& next = *stack_.back();
      stack_.pop_back();
      Follow(next);
      if (needed_[next.node]) continue;
      needed_[next.node] = true;
      Run(next.node);
      for (FlatTensor& input : flat_.nodes[next.node].inputs) stack_.push_back(&input);
    }
  }

  bool IsNeeded(std::uint32_t node) const { return needed_[node]; }

 private:
  /// Follows a call's result to the tensor that computes it. A body may return an argument, which
  /// may be another call's result, so the whole chain is shortened as it is followed.
  void Follow(FlatTensor& tensor) {
    chain_.assign({&tensor});
    while (true) {
      const auto [node, port] = *chain_.back();
      const auto opened = openings_.find(node);
      if (opened == openings_.end() || port < 0 || port >= std::ssize(opened->second.results)) {
        break;
      }
      Run(node);
      chain_.push_back(&opened->second.results[port]);
    }
    const FlatTensor end = *chain_.back();
    for (FlatTensor* step : chain_) *step = end;
  }

  void Run(std::uint32_t node) {
    const auto opened = openings_.find(node);
    if (opened == openings_.end() || !running_.insert(node).second) return;
    for (FlatTensor& tensor : opened->second.runs) stack_.push_back(&tensor);
  }

  FlatGraph& flat_;
  Openings& openings_;
  std::vector<bool> needed_;
  boost::unordered_flat_set<std::uint32_t> running_;
  std::vector<FlatTensor*> stack_;
  std::vector<FlatTensor*> chain_;
};

/// Lists an entry point's nodes, before any is opened.
class TopLevel {
 public:
  TopLevel(const Model& model, const EntryPoint& entry, std::span<const VertexId> object_nodes,
           const FlattenOptions& options)
      : model_(model), graph_(model.graph()), object_nodes_(object_nodes), walk_(model, entry) {
    for (const ExposedFunction& function : entry.functions) AddFunction(function);
    while (!unfilled_.empty()) Fill();
    if (options.every_node) walk_.AddEveryNode();
    // A diff must also see an initializer that fills its table through a shared name.
    if (options.lower && entry.functions.empty()) walk_.AddEveryInitializer();
    if (entry.functions.empty()) AddSignature(entry);
    for (const VertexId id : walk_.nodes()) {
      const std::uint32_t node = Find({id, 0}).node;
      if (options.every_node) roots.push_back({node, kControlPort});
      if (walk_.Runs(id)) flat.nodes[node].inputs = Find(graph_.Inputs(id));
    }
    for (const VertexId id : walk_.replacements()) {
      flat.replacements.push_back({id, Find(graph_.Anchor(id)), Find(graph_.Edges(id).subspan(1))});
    }
  }

  /// False for a node that is fed, replaced, captured or digested, or is a table.
  bool MayOpen(const FlatNode& node) const {
    if (node.origin == VertexId::kNone) return true;
    const Vertex& vertex = graph_[node.origin];
    return walk_.Runs(node.origin) && !vertex.Has(kHasStandIn) && !vertex.Has(kDigested) &&
           !vertex.Has(kCaptured);
  }

  FlatGraph flat;
  /// What runs besides that which the outputs, needs and initializers need.
  std::vector<FlatTensor> roots;

 private:
  FlatTensor Find(Endpoint tensor) {
    const auto [entry, added] = indexes_.try_emplace(tensor.vertex, flat.nodes.size());
    if (added) {
      flat.nodes.push_back({.own_name = std::string(graph_.Name(tensor.vertex)),
                            .definition = graph_.Definition(tensor.vertex),
                            .origin = tensor.vertex});
    }
    return {entry->second, tensor.port};
  }

  std::vector<FlatTensor> Find(std::span<const Edge> edges) {
    std::vector<FlatTensor> tensors;
    tensors.reserve(edges.size());
    for (const Edge& edge : edges) tensors.push_back(Find(edge.endpoint()));
    return tensors;
  }

  void AddPorts(const std::vector<Port>& ports, std::vector<FlatPort>& to) {
    for (const auto& [name, tensors] : ports) {
      FlatPort& port = to.emplace_back(name);
      for (const Endpoint tensor : tensors) port.tensors.push_back(Find(tensor));
    }
  }

  void AddSignature(const EntryPoint& entry) {
    AddPorts(model_.InputsOf(entry), flat.inputs);
    AddPorts(model_.OutputsOf(entry), flat.outputs);
    for (const VertexId id : graph_.All(VertexKind::kInitializer)) {
      const Endpoint op = graph_.Anchor(id);
      if (walk_.Runs(op.vertex)) flat.initializers.push_back(Find(op));
    }
    for (const VertexId op : model_.init_ops()) roots.push_back(Find({op, kControlPort}));
  }

  std::uint32_t AddNode(std::string name, std::string_view op, std::string details,
                        std::vector<FlatTensor> inputs = {}) {
    flat.nodes.emplace_back(std::move(name),
                            tf::Definition{op, flat.texts.emplace_back(std::move(details))},
                            std::move(inputs));
    return flat.nodes.size() - 1;
  }

  std::uint32_t AddCall(std::string name, std::string_view trace, std::vector<FlatTensor> inputs) {
    const std::string function = tf::FunctionAttr({trace, {}});
    return AddNode(std::move(name), "StatefulPartitionedCall",
                   tf::MakeDetails("", {{{"f", tf::AttrValue(function)}}}), std::move(inputs));
  }

  std::vector<FlatTensor> WithCaptures(std::vector<FlatTensor> arguments, std::string_view trace) {
    for (const tf::ObjectGraph::Id id : model_.objects().Captures(trace)) {
      arguments.push_back(Capture(id));
    }
    return arguments;
  }

  std::string_view MethodOf(tf::ObjectGraph::Id id, std::string_view name) const {
    const auto method = model_.objects().Find(id, name);
    return method ? model_.objects().FunctionOf(*method) : "";
  }

  /// As Python does, this makes a resource that no checkpoint holds by the resource's own function.
  FlatTensor Capture(tf::ObjectGraph::Id id) {
    if (id < object_nodes_.size() && object_nodes_[id] != VertexId::kNone) {
      walk_.Add({object_nodes_[id], 0});
      return Find({object_nodes_[id], 0});
    }
    const auto [entry, added] = made_.try_emplace(id);
    if (!added) return entry->second;
    const std::string_view create = MethodOf(id, "_create_resource");
    const std::uint32_t node = create.empty()
                                   ? AddNode(std::format("capture_{}", id), "Placeholder", "")
                                   : AddCall(std::format("create_{}", made_.size()), create, {});
    if (!create.empty()) unfilled_.emplace_back(id, node);
    return entry->second = {node, 0};
  }

  void Fill() {
    const auto [id, node] = unfilled_.back();
    unfilled_.pop_back();
    const std::string_view fill = MethodOf(id, "_initialize");
    if (fill.empty()) return;
    const std::string name = flat.nodes[node].own_name + "_initialize";
    flat.initializers.push_back({AddCall(name, fill, WithCaptures({}, fill)), kControlPort});
  }

  void AddFunction(const ExposedFunction& function) {
    FlatPort output = {function.name, {}};
    for (std::size_t number = 0; const std::string_view trace : function.traces) {
      const std::string name = function.traces.size() == 1
                                   ? function.name
                                   : std::format("{}/trace_{}", function.name, number++);
      std::vector<FlatTensor> arguments;
      for (Argument& argument : ArgumentsOf(model_, trace)) {
        const std::string input = std::format("{}/{}", name, argument.name);
        arguments.push_back({AddNode(input, "Placeholder", std::move(argument.details)), 0});
        flat.inputs.push_back({input, {arguments.back()}});
      }
      const std::uint32_t call = AddCall(name, trace, WithCaptures(std::move(arguments), trace));
      const std::string_view text = graph_.Text(FindFunction(graph_, trace));
      const auto results = std::ssize(tf::ParseOpDef(SignatureOf(text)).outputs);
      if (results == 0) output.tensors.push_back({call, kControlPort});
      for (std::int32_t port = 0; port < results; ++port) output.tensors.push_back({call, port});
    }
    flat.outputs.push_back(std::move(output));
  }

  const Model& model_;
  const Graph& graph_;
  std::span<const VertexId> object_nodes_;
  NeededNodes walk_;
  boost::unordered_flat_map<VertexId, std::uint32_t> indexes_;
  std::map<tf::ObjectGraph::Id, FlatTensor> made_;
  std::vector<std::pair<tf::ObjectGraph::Id, std::uint32_t>> unfilled_;
};

/// Lists the ops that fill tables in the place of the calls that held them.
void ListInitializers(FlatGraph& flat, const Openings& openings) {
  std::vector<bool> fills(flat.nodes.size());
  std::erase_if(flat.initializers, [&](FlatTensor initializer) {
    return fills[initializer.node] = openings.contains(initializer.node);
  });
  for (std::uint32_t index = 0; index < flat.nodes.size(); ++index) {
    FlatNode& node = flat.nodes[index];
    if (node.frame == 0 || !fills[flat.frames[node.frame].caller]) continue;
    fills[index] = node.initializes = true;
    if (tf::ClassOf(node.definition.op) == tf::OpClass::kTableInitializer &&
        std::ranges::binary_search(flat.needed, index)) {
      flat.initializers.push_back({index, kControlPort});
    }
  }
}

void Prune(TopLevel& top, Openings openings) {
  FlatGraph& flat = top.flat;
  Pruner pruner(flat, openings);
  const auto need = [&](std::vector<FlatTensor>& tensors) {
    for (FlatTensor& tensor : tensors) pruner.Need(tensor);
  };
  for (FlatPort& port : flat.inputs) need(port.tensors);
  for (FlatPort& port : flat.outputs) need(port.tensors);
  for (FlatReplacement& replacement : flat.replacements) {
    pruner.Need(replacement.tensor);
    need(replacement.needs);
  }
  for (const FlatTensor initializer : flat.initializers) {
    top.roots.push_back({initializer.node, kControlPort});
  }
  need(top.roots);
  for (std::uint32_t index = 0; index < flat.nodes.size(); ++index) {
    if (pruner.IsNeeded(index)) flat.needed.push_back(index);
    const VertexId origin = flat.nodes[index].origin;
    const auto opened = origin != VertexId::kNone ? openings.find(index) : openings.end();
    if (opened == openings.end()) continue;
    std::vector<FlatTensor> results = opened->second.results;
    std::erase_if(results, [&](FlatTensor result) { return !pruner.IsNeeded(result.node); });
    flat.results.emplace_back(origin, std::move(results));
  }
  ListInitializers(flat, openings);
}

}  // namespace

Flattener::Flattener(const Model& model, AnalysisContext context)
    : model_(model),
      context_(context),
      bodies_(context.graph, context.order),
      budget_(Threshold(200'000, 100)) {
  // A node takes a few dozen bytes, so this is room for several copies of each function.
  constexpr std::size_t kBytesPerUnit = 8;
  for (const VertexId function : context.graph.All(VertexKind::kFunction)) {
    budget_ += std::min<std::size_t>(context.graph.Text(function).size() / kBytesPerUnit, 1 << 20);
  }
  if (!model.main().functions.empty()) object_nodes_ = NodesOfObjects(model);
}

FlatGraph Flattener::Flatten(const EntryPoint& entry, const FlattenOptions& options) {
  for (bool once = false;; once = true) {
    TopLevel top(model_, entry, object_nodes_, options);
    FlatGraph& flat = top.flat;
    const std::size_t top_level_count = flat.nodes.size();
    CallOpener opener(flat, bodies_, context_, options.lower, once);
    const auto fits = [&] { return once || opener.size() <= budget_; };
    for (std::uint32_t node = 0; options.open_calls && node < flat.nodes.size() && fits(); ++node) {
      context_.meter.Poll();
      if (top.MayOpen(flat.nodes[node])) opener.Open(node);
    }
    if (!fits()) continue;
    Openings openings = std::move(opener).Finish();
    // The results of a call that nothing reads are kept too.
    for (std::uint32_t node = 0; options.every_node && node < top_level_count; ++node) {
      if (openings.contains(node)) top.roots.append_range(openings[node].results);
    }
    Prune(top, std::move(openings));
    return std::move(flat);
  }
}

}  // namespace phasor::served
