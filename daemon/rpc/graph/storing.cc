// Creating graphs, empty or from a file or a backup, and dropping them.

#include "daemon/rpc/graph_service.h"
#include "engine/load/backup.h"
#include "engine/load/file_digests.h"
#include "engine/load/load.h"

namespace phasor {
namespace {

tf::WeightTable ReadWeightTable(rpc::WeightTable::Reader from) {
  using enum tf::WeightTable::Checkpoint;
  tf::WeightTable table = {.unread = Copy(from.getUnread())};
  if (from.hasTensors()) table.checkpoint = kRead;
  if (!table.unread.empty()) table.checkpoint = from.getMissing() ? kFileMissing : kUnknownFormat;
  for (const auto tensor : from.getTensors()) {
    tf::TensorSummary& summary = table.tensors[Copy(tensor.getKey())];
    summary = {.type = tf::DataType{tensor.getType()},
               .bytes = tensor.getBytes(),
               .digest = Copy(tensor.getDigest())};
    for (const std::int64_t size : tensor.getShape()) summary.shape.push_back(size);
  }
  for (const auto asset : from.getAssets()) {
    table.assets[Copy(asset.getName())] = Copy(asset.getDigest());
  }
  return table;
}

LoadOptions ReadLoadOptions(rpc::LoadOptions::Reader from) {
  const auto weights = from.getWeights();
  LoadOptions options{.choice = {Copy(from.getTags()), Copy(from.getSignatureKey())},
                      .skip_invalid_edges = from.getSkipInvalidEdges(),
                      .weights = ReadWeightTable(weights),
                      .variables_digest = Copy(from.getVariablesDigest()),
                      .assets_digest = Copy(from.getAssetsDigest()),
                      .whole_variables_digest = Copy(weights.getWholeVariablesDigest()),
                      .whole_assets_digest = Copy(weights.getWholeAssetsDigest()),
                      .derive_signature = from.getDeriveSignature()};
  if (from.hasSignature()) options.signature = ReadSignature(from.getSignature());
  return options;
}

LoadReport LoadFirst(Workspace& graph, ReceivedFile& file, LoadOptions options) {
  Engine engine;
  // Declared after the engine, so that a failure stops the writer before the graph that it reads is
  // freed.
  std::shared_ptr<storage::NewFile> fresh;
  options.on_graph_whole = [&](const Graph& whole) { fresh = graph.BeginFile(whole); };
  LoadReport report = LoadInto(engine, file.bytes(), options);
  file.Free();
  graph.Create(std::move(engine), std::move(fresh));
  return report;
}

LoadReport LoadAgain(Workspace& graph, ReceivedFile& file, const LoadOptions& options) {
  // Two clients may both have found a path's copy missing. The first load fills it, and later ones
  // change nothing.
  if (graph.is_copy()) return {.nodes = graph.engine().node_count()};
  if (Batch refined = RefineDigests(graph.engine(), file.bytes(), options); !refined.empty()) {
    OrRefuse(graph.Apply(std::move(refined).bytes()));
  }
  LoadReport report = Load(graph.engine(), file.bytes(), options);
  if (!report.batch.empty()) graph.Record(std::move(report.batch));
  file.Free();
  return report;
}

}  // namespace

kj::Promise<void> GraphService::create(CreateContext context) {
  return graph_.Serve(context, {}, [](Workspace& graph, auto, auto) {
    graph.RequireWritable();
    graph.Create(Engine());
  });
}

kj::Promise<void> GraphService::drop(DropContext context) {
  return graph_.Serve(context, {.pace = Pace::kAlone},
                      [](Workspace& graph, auto, auto) { graph.Drop(); });
}

kj::Promise<void> GraphService::load(LoadContext context) {
  const auto serve = [this, context](const std::shared_ptr<ReceivedFile>& file) {
    return graph_.Serve(context, {}, [file](Workspace& graph, auto params, auto results) {
      LoadOptions options = ReadLoadOptions(params.getOptions());
      const bool exists = graph.Exists();
      const LoadReport report =
          exists ? LoadAgain(graph, *file, options) : LoadFirst(graph, *file, std::move(options));
      results.setCreated(!exists);
      results.setNodes(report.nodes);
      results.setAdded(report.added);
      results.setChanged(report.changed);
      results.setRemoved(report.removed);
      results.setRenamed(report.renamed);
      results.setSkippedEdges(report.skipped_edges);
      results.setPending(report.pending);
      Fill(results.initStale(report.stale.size()), report.stale);
    });
  };
  return ReceiveFile(graph_.session(), context.getParams().getFile(), serve);
}

kj::Promise<void> GraphService::hasWholeDigests(HasWholeDigestsContext context) {
  return graph_.Ask(context, [](Engine& engine, auto, auto results) {
    results.setWhole(HasWholeDigests(engine));
  });
}

kj::Promise<void> GraphService::backup(BackupContext context) {
  return graph_.AskForFile(context, [](Workspace& graph, auto) {
    FilePieces pieces;
    pieces.push_back(WriteBackup(graph.engine()));
    return pieces;
  });
}

kj::Promise<void> GraphService::restore(RestoreContext context) {
  const auto serve = [this, context](const std::shared_ptr<ReceivedFile>& file) {
    return graph_.Serve(context, {}, [file](Workspace& graph, auto, auto results) {
      graph.RequireWritable();
      Engine engine = ReadBackup(file->bytes());
      file->Free();
      graph.Create(std::move(engine));
      results.setNodes(graph.engine().node_count());
    });
  };
  return ReceiveFile(graph_.session(), context.getParams().getFile(), serve);
}

kj::Promise<void> GraphService::verify(VerifyContext context) {
  return graph_.Serve(context, graph_.Question(Pace::kAlone),
                      [](Workspace& graph, auto, auto results) {
                        OrRefuse(graph.engine().CheckInvariants());
                        if (storage::GraphFile* file = graph.file()) OrRefuse(file->Verify());
                        results.setNodes(graph.engine().node_count());
                      });
}

}  // namespace phasor
