// A graph as a file, in each of its forms.

#include <ranges>

#include "daemon/rpc/graph_service.h"
#include "engine/graph/file_digest.h"
#include "engine/load/file_digests.h"
#include "engine/load/load.h"
#include "engine/questions/canonical_export.h"
#include "engine/questions/describe.h"
#include "engine/rewrite/rewrite.h"
#include "engine/structure/listing.h"
#include "engine/tensorflow/text_forms.h"

namespace phasor {
namespace {

using ExportParams = rpc::Graph::ExportParams::Reader;

/// `versions {}`, since a file of no bytes is taken for a failed copy.
constexpr std::string_view kEmptyGraph("\x22\x00", 2);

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
    case rpc::Format::LISTING:
      return ToListing(bytes);
  }
  Refuse(ErrorKind::kUsage, "this daemon does not know that format; upgrade it");
}

void WriteGraphDef(Engine& engine, ExportParams params, const ByteSink& sink) {
  const rpc::Naming naming = params.getNaming();
  if (naming > rpc::Naming::PRETTY) {
    Refuse(ErrorKind::kUsage, "this daemon does not know that naming; upgrade it");
  }
  if (naming == rpc::Naming::ORIGINAL) {
    return params.getBound() ? ExportBound(engine, sink) : ExportGraphDef(engine, sink);
  }
  const bool pretty = naming == rpc::Naming::PRETTY;
  if (!params.getBound()) return ExportCanonical(engine, pretty, sink);
  std::string bound;
  ExportBound(engine, [&](std::string_view piece) { bound += piece; });
  ExportCanonical(LoadNew(bound, {.signature = Signature()}).engine, pretty, sink);
}

void DescribeModel(const ExportedModel& model, rpc::ExportedModel::Builder to) {
  const auto keys = [](const std::vector<tf::NamedTensors>& entries) {
    return entries | std::views::transform(&tf::NamedTensors::name) |
           std::ranges::to<std::vector>();
  };
  to.setNeedsVariables(model.needs_variables);
  Fill(to.initAssets(model.assets.size()), model.assets);
  auto paths = to.initAssetPaths(model.asset_paths.size());
  for (capnp::uint i = 0; const auto& [name, path] : model.asset_paths) {
    paths[i].setTarget(AsText(name));
    paths[i++].setValue(AsText(path));
  }
  to.setHasObjectGraph(model.has_object_graph);
  auto signatures = to.initSignatures(model.signatures.size());
  for (capnp::uint i = 0; i < signatures.size(); ++i) {
    const tf::ServingSignature& signature = model.signatures[i];
    signatures[i].setKey(AsText(signature.key));
    Fill(signatures[i].initInputs(signature.inputs.size()), keys(signature.inputs));
    Fill(signatures[i].initOutputs(signature.outputs.size()), keys(signature.outputs));
  }
}

void DescribeLoadedFiles(const Engine& engine, rpc::WeightTable::Builder to) {
  const auto assets = tf::WeightTable::Decode(GetEnvelope(engine).weights).assets;
  auto list = to.initAssets(assets.size());
  for (capnp::uint i = 0; const auto& [name, digest] : assets) {
    list[i].setName(AsText(name));
    list[i++].setDigest(AsText(digest));
  }
  to.setWholeVariablesDigest(std::string(FindWholeDigest(engine, kVariablesPrefix)));
  to.setWholeAssetsDigest(std::string(FindWholeDigest(engine, kAssetsPrefix)));
}

FilePieces Export(Engine& engine, ExportParams params, rpc::Graph::ExportResults::Builder results) {
  const rpc::Format format = params.getFormat();
  const tf::Message message = MessageOf(params.getContainer());
  const bool wrapped = message != tf::Message::kGraphDef;
  if (wrapped && format == rpc::Format::LISTING) {
    Refuse(ErrorKind::kUsage, "a listing shows only the graph; export it as a graph");
  }
  if (wrapped && params.getNaming() != rpc::Naming::ORIGINAL) {
    Refuse(ErrorKind::kUsage,
           "a canonical export renames the nodes, so signatures and collections would name "
           "nothing; export it as a graph");
  }
  FilePieces pieces;
  // In every format but JSON, the pieces of a graph can be joined. So libprotobuf never holds the
  // whole graph.
  if (!wrapped && format != rpc::Format::JSON) {
    const auto add = [&](std::string_view piece) {
      if (!piece.empty()) pieces.push_back(Convert(std::string(piece), message, format));
    };
    WriteGraphDef(engine, params, add);
    if (pieces.empty() && format != rpc::Format::LISTING) add(kEmptyGraph);
    return pieces;
  }
  std::string whole;
  WriteGraphDef(engine, params, [&](std::string_view piece) { whole += piece; });
  if (message == tf::Message::kSavedModel) {
    ExportedModel model = ExportSavedModel(engine, std::move(whole), params.getBound());
    DescribeModel(model, results.initModel());
    DescribeLoadedFiles(engine, results.getModel().initLoadedWith());
    whole = std::move(model.bytes);
  } else if (wrapped) {
    whole = tf::Wrap(whole, GetEnvelope(engine), tf::Container::kMetaGraphDef);
  }
  pieces.push_back(Convert(std::move(whole), message, format));
  return pieces;
}

}  // namespace

kj::Promise<void> GraphService::export_(ExportContext context) {
  auto pieces = std::make_shared<FilePieces>();
  return graph_.Serve(
      context, graph_.Question(),
      [=](Workspace& graph, auto params, auto results) {
        *pieces = Export(graph.engine(), params, results);
      },
      [=](auto results) { Send(results.initFile(), std::move(*pieces)); });
}

}  // namespace phasor
