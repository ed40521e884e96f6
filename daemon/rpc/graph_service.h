// The Graph interface of protocol/graph.capnp. Each group of methods has a file in graph/.
#pragma once

#include <utility>

#include "daemon/rpc/graph_access.h"
#include "protocol/graph.capnp.h"

namespace phasor {

class GraphService final : public rpc::Graph::Server {
 public:
  explicit GraphService(GraphAccess graph) : graph_(std::move(graph)) {}

  const GraphAccess& access() const { return graph_; }

 private:
  // phases.cc
  kj::Promise<void> ready(ReadyContext context) override;
  kj::Promise<void> runnable(RunnableContext context) override;
  kj::Promise<void> plan(PlanContext context) override;
  kj::Promise<void> why(WhyContext context) override;
  kj::Promise<void> value(ValueContext context) override;
  kj::Promise<void> labels(LabelsContext context) override;
  kj::Promise<void> replace(ReplaceContext context) override;
  kj::Promise<void> advance(AdvanceContext context) override;
  kj::Promise<void> reset(ResetContext context) override;

  // watching.cc
  kj::Promise<void> wait(WaitContext context) override;
  kj::Promise<void> watch(WatchContext context) override;

  // storing.cc
  kj::Promise<void> create(CreateContext context) override;
  kj::Promise<void> drop(DropContext context) override;
  kj::Promise<void> load(LoadContext context) override;
  kj::Promise<void> hasWholeDigests(HasWholeDigestsContext context) override;
  kj::Promise<void> backup(BackupContext context) override;
  kj::Promise<void> restore(RestoreContext context) override;
  kj::Promise<void> verify(VerifyContext context) override;

  // editing.cc
  kj::Promise<void> edit(EditContext context) override;
  kj::Promise<void> landed(LandedContext context) override;

  // contents.cc
  kj::Promise<void> status(StatusContext context) override;
  kj::Promise<void> signature(SignatureContext context) override;
  kj::Promise<void> columns(ColumnsContext context) override;
  kj::Promise<void> node(NodeContext context) override;
  kj::Promise<void> order(OrderContext context) override;

  // weights.cc
  kj::Promise<void> weights(WeightsContext context) override;

  // exporting.cc
  kj::Promise<void> export_(ExportContext context) override;

  // structure.cc
  kj::Promise<void> structure(StructureContext context) override;

  // lineage.cc
  kj::Promise<void> inputs(InputsContext context) override;
  kj::Promise<void> unused(UnusedContext context) override;
  kj::Promise<void> sources(SourcesContext context) override;
  kj::Promise<void> fingerprint(FingerprintContext context) override;
  kj::Promise<void> diff(DiffContext context) override;

  // viewing.cc
  kj::Promise<void> view(ViewContext context) override;
  kj::Promise<void> picture(PictureContext context) override;

  GraphAccess graph_;
};

}  // namespace phasor
