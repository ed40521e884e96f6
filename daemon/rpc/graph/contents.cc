// What a graph holds.

#include <format>
#include <ranges>

#include "daemon/rpc/graph_service.h"
#include "daemon/rpc/long_questions.h"
#include "engine/graph/columns.h"
#include "engine/picture/outline.h"
#include "engine/questions/describe.h"
#include "engine/questions/model.h"
#include "engine/state.h"
#include "engine/tensorflow/text_forms.h"

namespace phasor {
namespace {

static_assert(static_cast<int>(rpc::Container::META_GRAPH_DEF) ==
                  static_cast<int>(tf::Container::kMetaGraphDef) &&
              static_cast<int>(rpc::Container::SAVED_MODEL) ==
                  static_cast<int>(tf::Container::kSavedModel));

constexpr std::size_t kMostTypes = 100;

/// A node in the form that was asked for.
struct WrittenNode {
  std::uint64_t id;
  std::string text;
  bool binary;
};

using phasor::Fill;
void Fill(rpc::NodeEntry::Builder to, const WrittenNode& node) {
  auto description = to.initValue();
  description.setId(node.id);
  if (node.binary) {
    description.setBytes(AsData(node.text));
  } else {
    description.setJson(AsText(node.text));
  }
}

void RewriteAsJson(std::vector<Result<NodeDescription>>& nodes) {
  std::vector<std::string_view> found;
  for (const auto& node : nodes) {
    if (node) found.push_back(node->node_def);
  }
  auto texts = tf::NodesToJson(found);
  for (auto text = texts.begin(); auto& node : nodes) {
    if (!node) continue;
    node = std::move(*text++).transform([&](std::string json) {
      return NodeDescription{.id = node->id, .node_def = std::move(json)};
    });
  }
}

std::string JsonWithId(NodeDescription node) {
  const char* comma = node.node_def == "{}" ? "" : ", ";
  node.node_def.insert(1, std::format(R"("id": {}{})", node.id, comma));
  return std::move(node.node_def);
}

void FillTypes(capnp::List<rpc::TextEntry>::Builder to, std::span<const picture::Port> ports) {
  for (capnp::uint i = 0; const picture::Port& port : ports) {
    to[i].setTarget(AsText(port.name));
    to[i++].setValue(AsText(port.type));
  }
}

void FillParts(capnp::List<rpc::SizedPart>::Builder to, std::span<const SizedPart> parts) {
  for (capnp::uint i = 0; const SizedPart& part : parts) {
    to[i].setName(AsText(part.name));
    to[i].setType(AsText(part.type));
    to[i++].setBytes(part.bytes);
  }
}

void FillModel(rpc::Graph::StatusResults::Builder to, const ModelSummary& model) {
  auto ops = to.initServedOps(model.ops.size());
  for (capnp::uint i = 0; const ServedOp& count : model.ops) {
    ops[i].setOp(AsText(count.op));
    ops[i++].setNodes(count.nodes);
  }
  auto functions = to.initFunctionsServed(model.functions.size());
  for (capnp::uint i = 0; const ServedFunction& function : model.functions) {
    functions[i].setTarget(AsText(function.name));
    functions[i++].setValue(AsText(function.argument_types));
  }
  Fill(to.initFeedPoints(model.feed_points.size()), model.feed_points);
  FillParts(to.initLayers(model.layers.size()), model.layers);
  to.setLayerCount(model.layer_count);
  if (!model.weights_unread.empty()) return to.setWeightsUnread(AsText(model.weights_unread));
  auto weights = to.initWeights();
  weights.setWeightBytes(model.weight_bytes);
  weights.setServedWeightBytes(model.served_weight_bytes);
  FillParts(weights.initLargestWeights(model.largest_weights.size()), model.largest_weights);
}

template <typename Results>
void FillColumns(Results results, const Graph& graph) {
  const std::vector<InputColumn> columns = FindInputColumns(graph);
  auto entries = results.initColumns(columns.size());
  for (capnp::uint i = 0; const InputColumn& column : columns) {
    entries[i].setTarget(AsText(column.name));
    Fill(entries[i++],
         column.inputs | std::views::transform([&](VertexId input) { return graph.Name(input); }));
  }
}

}  // namespace

kj::Promise<void> GraphService::status(StatusContext context) {
  return graph_.Serve(context, graph_.Question(), [](Workspace& graph, auto, auto results) {
    const Status status = GetStatus(graph.engine());
    FillModel(results, SummarizeModel(graph.engine()));
    FillColumns(results, graph.engine().state().graph);
    results.setNodes(status.nodes);
    results.setEdges(status.edges);
    results.setFunctions(status.functions);
    results.setLoops(status.loops);
    results.setInputs(status.inputs);
    results.setOutputs(status.outputs);
    results.setTableInitializers(status.table_initializers);
    results.setReplacements(status.replacements);
    results.setPending(status.pending);
    results.setRecomputed(graph.recomputed());
    results.setMemoryBytes(graph.engine().bytes());
    results.setSignaturePinned(status.signature_pinned);
    auto ops = results.initOps(status.ops.size());
    for (capnp::uint i = 0; const OpCount& count : status.ops) {
      ops[i].setOp(AsText(count.op));
      ops[i++].setNodes(count.nodes);
    }
    Fill(results.initUnknownOps(status.unknown_ops.size()), status.unknown_ops);
    results.setContainer(static_cast<rpc::Container>(status.container));
    const tf::EnvelopeSummary& file = status.file;
    results.setProducer(file.producer);
    results.setTensorflowVersion(AsText(file.tensorflow_version));
    Fill(results.initTags(file.tags.size()), file.tags);
    Fill(results.initSignatureKeys(file.signature_keys.size()), file.signature_keys);
    const picture::Outline outline = picture::GetOutline(graph.engine(), kMostTypes);
    results.setSignatureKey(AsText(outline.signature_key));
    FillTypes(results.initInputTypes(outline.inputs.size()), outline.inputs);
    FillTypes(results.initOutputTypes(outline.outputs.size()), outline.outputs);
  });
}

kj::Promise<void> GraphService::signature(SignatureContext context) {
  return graph_.Ask(context, [](Engine& engine, auto, auto results) {
    Fill(results.initSignature(), GetSignature(engine));
  });
}

kj::Promise<void> GraphService::columns(ColumnsContext context) {
  return graph_.Ask(context, [](Engine& engine, auto, auto results) {
    FillColumns(results, engine.state().graph);
  });
}

// Answers about a chunk's worth of nodes at once, since they convert to JSON much faster together.
JsonAnswers DescribeSomeNodes(Engine& engine, std::span<const std::string> names) {
  std::vector<Result<NodeDescription>> nodes;
  for (std::size_t bytes = 0; nodes.size() < names.size() && bytes < rpc::CHUNK_BYTES;) {
    const auto& node =
        nodes.emplace_back(Attempt([&] { return DescribeNode(engine, names[nodes.size()]); }));
    bytes += node ? node->node_def.size() : node.error().message.size();
  }
  RewriteAsJson(nodes);
  JsonAnswers answers;
  for (auto& node : nodes) answers.push_back(std::move(node).transform(JsonWithId));
  return answers;
}

kj::Promise<void> GraphService::node(NodeContext context) {
  return graph_.Ask(context, [](Engine& engine, auto params, auto results) {
    const bool binary = params.getBinary();
    const auto targets = params.getTargets();
    std::vector<Result<NodeDescription>> nodes;
    for (const capnp::Text::Reader name : targets)
      nodes.push_back(Attempt([&] { return DescribeNode(engine, View(name)); }));
    if (!binary) RewriteAsJson(nodes);
    auto entries = results.initNodes(targets.size());
    for (capnp::uint i = 0; i < targets.size(); ++i) {
      FillEntry(entries[i], targets[i], std::move(nodes[i]).transform([&](NodeDescription node) {
        return WrittenNode{node.id, std::move(node.node_def), binary};
      }));
    }
  });
}

kj::Promise<void> GraphService::order(OrderContext context) {
  return graph_.AskForNodes(context, [](Engine& engine, auto) { return GetOrder(engine); });
}

}  // namespace phasor
