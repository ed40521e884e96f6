// What a graph holds.

#include "daemon/rpc/graph_service.h"
#include "engine/graph/describe.h"
#include "engine/tensorflow/text_forms.h"

namespace phasor {
namespace {

static_assert(static_cast<int>(rpc::Container::META_GRAPH_DEF) ==
                  static_cast<int>(tf::Container::kMetaGraphDef) &&
              static_cast<int>(rpc::Container::SAVED_MODEL) ==
                  static_cast<int>(tf::Container::kSavedModel));

tf::Message MessageOf(rpc::Container container) {
  switch (container) {
    case rpc::Container::GRAPH_DEF:
      return tf::Message::kGraphDef;
    case rpc::Container::META_GRAPH_DEF:
      return tf::Message::kMetaGraphDef;
    case rpc::Container::SAVED_MODEL:
      return tf::Message::kSavedModel;
  }
  Refuse(ErrorKind::kUsage, "this daemon does not know that container; upgrade it");
}

std::string Convert(std::string bytes, tf::Message message, rpc::Format format) {
  switch (format) {
    case rpc::Format::PB:
      return bytes;
    case rpc::Format::PBTXT:
      return OrRefuse(tf::ToText(message, bytes));
    case rpc::Format::JSON:
      return OrRefuse(tf::ToJson(message, bytes));
  }
  Refuse(ErrorKind::kUsage, "this daemon does not know that format; upgrade it");
}

FilePieces Export(const Engine& engine, rpc::Format format, rpc::Container container) {
  const tf::Message message = MessageOf(container);
  FilePieces pieces;
  // Binary and text GraphDefs concatenate, so the whole is never in libprotobuf's hands at once.
  if (message == tf::Message::kGraphDef && format != rpc::Format::JSON) {
    ExportGraphDef(engine, [&](std::string_view piece) {
      pieces.push_back(Convert(std::string(piece), message, format));
    });
    return pieces;
  }
  std::string whole;
  ExportGraphDef(engine, [&](std::string_view piece) { whole += piece; });
  if (message != tf::Message::kGraphDef) {
    whole = tf::Wrap(whole, GetEnvelope(engine), static_cast<tf::Container>(container));
  }
  pieces.push_back(Convert(std::move(whole), message, format));
  return pieces;
}

/// A node in the form that was asked for.
struct WrittenNode {
  std::uint64_t id;
  std::string text;
  bool binary;
};

void Fill(rpc::NodeEntry::Builder to, const WrittenNode& node) {
  auto description = to.initValue();
  description.setId(node.id);
  if (node.binary) {
    description.setBytes(AsData(node.text));
  } else {
    description.setJson(AsText(node.text));
  }
}

}  // namespace

kj::Promise<void> GraphService::status(StatusContext context) {
  return graph_.Serve(context, graph_.Question(), [](Workspace& graph, auto, auto results) {
    const Status status = GetStatus(graph.engine());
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
  });
}

kj::Promise<void> GraphService::signature(SignatureContext context) {
  return graph_.Ask(context, [](Engine& engine, auto, auto results) {
    Fill(results.initSignature(), GetSignature(engine));
  });
}

kj::Promise<void> GraphService::node(NodeContext context) {
  return graph_.Ask(context, [](Engine& engine, auto params, auto results) {
    const bool binary = params.getBinary();
    const auto targets = params.getTargets();
    AnswerEach(targets, results.initNodes(targets.size()), [&](std::string_view name) {
      return Attempt([&] {
        NodeDescription node = OrRefuse(DescribeNode(engine, name));
        const rpc::Format format = binary ? rpc::Format::PB : rpc::Format::JSON;
        return WrittenNode{
            node.id, Convert(std::move(node.node_def), tf::Message::kNodeDef, format), binary};
      });
    });
  });
}

kj::Promise<void> GraphService::order(OrderContext context) {
  return graph_.AskForNodes(context, [](Engine& engine, auto) { return GetOrder(engine); });
}

kj::Promise<void> GraphService::export_(ExportContext context) {
  return graph_.AskForFile(context, [](Workspace& graph, auto params) {
    return Export(graph.engine(), params.getFormat(), params.getContainer());
  });
}

}  // namespace phasor
