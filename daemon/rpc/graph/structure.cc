// The Structure interface of protocol/structure.capnp.

#include "engine/questions/structure.h"

#include <capnp/schema.h>

#include "daemon/rpc/graph_service.h"
#include "engine/questions/deadness.h"
#include "engine/questions/describe.h"
#include "engine/rewrite/rewrite.h"
#include "text/words.h"

namespace phasor {
namespace {

constexpr std::size_t kMostProtections = 50'000;

/// The engine's value for a schema's enumerant. `values` is in the schema's order.
template <typename Value, typename Choice>
Value Chosen(Choice choice, std::initializer_list<Value> values) {
  const auto index = static_cast<std::size_t>(choice);
  if (index < values.size()) return values.begin()[index];
  Refuse(ErrorKind::kUsage, "this daemon does not know that order; upgrade it");
}

std::vector<NamedEdge> ReadPairs(capnp::List<rpc::EdgeChoice::Pair>::Reader pairs) {
  std::vector<NamedEdge> edges;
  for (const auto pair : pairs) edges.push_back({Copy(pair.getFrom()), Copy(pair.getTo())});
  return edges;
}

EdgeChoice ReadEdgeChoice(rpc::EdgeChoice::Reader from) {
  return {from.getSkipControl(), from.getSkipBack(), ReadPairs(from.getSkipped()),
          ReadPairs(from.getExtra()), from.getDropInvalid()};
}

std::vector<std::string_view> ListInOrder(Engine& engine,
                                          rpc::Structure::TraverseParams::Reader params) {
  const TraversalOptions options{
      .kind = Chosen(params.getKind(), {OrderKind::kReversePost, OrderKind::kPre, OrderKind::kPost,
                                        OrderKind::kReversePost}),
      .direction = params.getBackward() ? Direction::kBackward : Direction::kForward,
      .by = Chosen(params.getBy(), {SortKey::kName, SortKey::kId}),
      .from = Copy(params.getFrom()),
      .edges = ReadEdgeChoice(params.getEdges())};
  if (params.getKind() != rpc::OrderKind::MAINTAINED) return Traverse(engine, options);
  if (params.getBackward() || !options.from.empty() || options.by != SortKey::kName) {
    Refuse(ErrorKind::kUsage, "`backward`, `from` and `by` are for a search; give its `kind`");
  }
  return GetOrder(engine, options.edges);
}

RewriteOptions ReadRewriteOptions(rpc::RewriteOptions::Reader from) {
  RewriteOptions options{.keep = Copy(from.getKeep()),
                         .cut = Copy(from.getCut()),
                         .drop_signatures = Copy(from.getDropSignatures()),
                         .protect = from.getProtect(),
                         .report_limit = from.getReportLimit(),
                         .keep_named_identities = from.getKeepNamedIdentities(),
                         .serving = from.getServing()};
  const auto known = capnp::Schema::from<rpc::Pass>().getEnumerants();
  for (const rpc::Pass pass : from.getPasses()) {
    const auto index = static_cast<capnp::uint>(pass);
    if (index >= known.size()) {
      Refuse(ErrorKind::kUsage, "this daemon does not know that pass; upgrade it");
    }
    options.passes.push_back(SeparateWords(View(known[index].getProto().getName()), '-'));
  }
  for (const auto assumption : from.getAssume()) {
    options.assume.push_back({Copy(assumption.getTensor()), assumption.getValue()});
  }
  return options;
}

/// The lists of names, and the files, in one answer. Short lists are filled at once. The others
/// need a capability, which only the loop thread may add.
class NameLists {
 public:
  template <typename Strings>
  void Add(rpc::Names::Builder to, const Strings& names) {
    std::size_t bytes = 0;
    for (const std::string_view name : names) bytes += name.size() + kNameOverhead;
    if (bytes <= rpc::CHUNK_BYTES && bytes <= room_) {
      room_ -= bytes;
      Fill(to.initNames(names.size()), names);
    } else if constexpr (std::is_same_v<typename Strings::value_type, std::string_view>) {
      long_.emplace_back(to, NamePieces(names));
    } else {
      long_.emplace_back(to, NamePieces(std::vector<std::string_view>(names.begin(), names.end())));
    }
  }

  void Add(rpc::Bytes::Builder to, std::string file) { files_.emplace_back(to, std::move(file)); }

  void SendLong() {
    for (auto& [to, file] : files_) {
      FilePieces pieces;
      pieces.push_back(std::move(file));
      Send(to, std::move(pieces));
    }
    for (auto& [to, names] : long_) SendLater(to, std::move(names));
  }

 private:
  /// Half of the longest answer. Past it, each list costs the client a round trip.
  std::size_t room_ = 512 << 20;
  std::deque<std::pair<rpc::Names::Builder, NamePieces>> long_;
  std::deque<std::pair<rpc::Bytes::Builder, std::string>> files_;
};

void FillReport(rpc::Structure::RewriteResults::Builder to, const RewriteReport& report,
                NameLists& lists) {
  to.setChanged(report.changed);
  to.setNodesBefore(report.nodes_before);
  to.setNodesAfter(report.nodes_after);
  to.setRemovedCount(report.removed_count);
  to.setAddedCount(report.added_count);
  to.setRewiredCount(report.rewired_count);
  to.setProtectedCount(report.protected_count);
  lists.Add(to.initRemoved(), report.removed);
  lists.Add(to.initAdded(), report.added);
  auto protections = to.initProtected(std::min(report.protections.size(), kMostProtections));
  for (capnp::uint i = 0; i < protections.size(); ++i) {
    protections[i].setNode(AsText(report.protections[i].node));
    protections[i].setReason(AsText(report.protections[i].reason));
  }
  Fill(to.initRetracted(report.retracted.size()), report.retracted);
  to.setRemovedFunctionCount(report.removed_function_count);
  lists.Add(to.initRemovedFunctions(), report.removed_functions);
  if (!report.serving) return;
  auto needs = to.initServing();
  const auto& keys = report.serving->checkpoint_keys;
  if (keys) Fill(needs.initCheckpointKeys(keys->size()), *keys);
  needs.setWholeCheckpoint(!keys);
  needs.setAllAssets(report.serving->all_assets);
}

void FillFrozen(rpc::FrozenGraph::Builder to, FrozenGraph frozen, NameLists& lists) {
  auto values = to.initValues(frozen.values.size());
  for (capnp::uint i = 0; i < values.size(); ++i) {
    values[i].setNode(AsText(frozen.values[i].node));
    values[i].setKey(AsText(frozen.values[i].key));
    values[i].setSlice(AsText(frozen.values[i].slice));
  }
  Fill(to.initInputs(frozen.inputs.size()), frozen.inputs);
  Fill(to.initOutputs(frozen.outputs.size()), frozen.outputs);
  Fill(to.initInitializers(frozen.initializers.size()), frozen.initializers);
  Fill(to.initAssets(frozen.assets.size()), frozen.assets);
  lists.Add(to.initFile(), std::move(frozen.graph_def));
}

void FillInput(rpc::MismatchEntry::Input::Builder to, const LiveInput& input) {
  to.setInput(AsText(input.input));
  to.setPredicate(AsText(input.predicate));
}

template <typename Names>
void FillMismatches(Engine& engine, const Names& nodes,
                    capnp::List<rpc::MismatchEntry>::Builder entries) {
  for (capnp::uint i = 0; i < entries.size(); ++i) {
    const std::string node{std::string_view(nodes[i])};
    entries[i].setTarget(AsText(node));
    const Result<MismatchDetail> detail = Attempt([&] { return ExplainMismatch(engine, node); });
    if (!detail) {
      Fill(entries[i].initRefusal(), detail.error());
      continue;
    }
    auto value = entries[i].initValue();
    FillInput(value.initLive(), detail->live);
    FillInput(value.initDead(), detail->dead);
    value.setWhen(AsText(detail->when));
  }
}

class StructureService final : public rpc::Structure::Server {
 public:
  explicit StructureService(GraphAccess graph) : graph_(std::move(graph)) {}

 private:
  /// `work(workspace, params, results, lists)` gives its lists of names to `lists`.
  template <typename Context, typename Work>
  kj::Promise<void> ServeWithLists(Context context, Task task, Work work) {
    auto lists = std::make_shared<NameLists>();
    return graph_.Serve(
        context, std::move(task),
        [=](Workspace& graph, auto params, auto results) { work(graph, params, results, *lists); },
        [=](auto) { lists->SendLong(); });
  }

  kj::Promise<void> traverse(TraverseContext context) override {
    return graph_.AskForNodes(context, ListInOrder);
  }

  kj::Promise<void> neighbors(NeighborsContext context) override {
    const auto work = [](Workspace& graph, auto params, auto results, NameLists& lists) {
      const TopologyView view =
          TopologyView::Make(graph.engine(), ReadEdgeChoice(params.getEdges()));
      const auto targets = params.getTargets();
      std::vector<std::string_view> nodes;
      for (const capnp::Text::Reader target : targets) nodes.push_back(View(target));
      auto entries = results.initNeighbors(targets.size());
      capnp::uint next = 0;
      view.ForEach(nodes, [&](const Result<Neighbors>& found) {
        auto entry = entries[next];
        entry.setTarget({nodes[next].data(), nodes[next].size()});
        ++next;
        if (!found) return Fill(entry.initRefusal(), found.error());
        auto value = entry.initValue();
        lists.Add(value.initFanin(), found->fanin);
        lists.Add(value.initFanout(), found->fanout);
      });
    };
    return ServeWithLists(context, graph_.Question(), work);
  }

  kj::Promise<void> calls(CallsContext context) override {
    const auto work = [](Workspace& graph, auto, auto results, NameLists& lists) {
      std::vector<std::string_view> pairs;
      for (const Call& call : GetCalls(graph.engine())) {
        pairs.insert(pairs.end(), {call.node, call.function});
      }
      lists.Add(results.initCalls(), pairs);
    };
    return ServeWithLists(context, graph_.Question(), work);
  }

  kj::Promise<void> rewrite(RewriteContext context) override {
    const auto work = [](Workspace& graph, auto params, auto results, NameLists& lists) {
      const RewriteOptions options = ReadRewriteOptions(params);
      if (params.getFreeze()) {
        FrozenGraph frozen = Freeze(graph.engine(), options, View(params.getAssetFolder()));
        FillReport(results, frozen.report, lists);
        return FillFrozen(results.initFrozen(), std::move(frozen), lists);
      }
      Rewrite plan = PlanRewrite(graph.engine(), options);
      FillReport(results, plan.report, lists);
      if (!params.getDryRun() && !plan.edit.empty()) {
        OrRefuse(graph.Apply(std::move(plan.edit).bytes()));
      }
    };
    const bool only_asks = context.getParams().getDryRun() || context.getParams().getFreeze();
    return ServeWithLists(context, only_asks ? graph_.Question() : Task(), work);
  }

  kj::Promise<void> container(ContainerContext context) override {
    return graph_.Ask(context, [](Engine& engine, auto, auto results) {
      results.setContainer(static_cast<rpc::Container>(GetEnvelope(engine).container));
    });
  }

  kj::Promise<void> deadness(DeadnessContext context) override {
    const auto work = [](Workspace& graph, auto params, auto results, NameLists& lists) {
      const Mismatches found = GetMismatches(graph.engine());
      lists.Add(results.initMismatched(), found.nodes);
      results.setExact(found.exact);
      const std::size_t explained = std::min<std::size_t>(found.nodes.size(), params.getExplain());
      FillMismatches(graph.engine(), found.nodes, results.initDetails(explained));
    };
    return ServeWithLists(context, graph_.Question(), work);
  }

  kj::Promise<void> mismatches(MismatchesContext context) override {
    return graph_.Ask(context, [](Engine& engine, auto params, auto results) {
      const std::vector<std::string> nodes = Copy(params.getTargets());
      FillMismatches(engine, nodes, results.initDetails(nodes.size()));
    });
  }

  kj::Promise<void> predicates(PredicatesContext context) override {
    return graph_.Ask(context, [](Engine& engine, auto params, auto results) {
      const auto targets = params.getTargets();
      const auto answer = [&](std::string_view target) { return GetPredicate(engine, target); };
      AnswerEach(targets, results.initPredicates(targets.size()), answer, [](const auto& result) {
        // It is the graph's fault, and so the same for every target.
        if (!result && result.error().kind == ErrorKind::kBadControlFlow)
          throw Refusal(result.error());
      });
    });
  }

  kj::Promise<void> cluster(ClusterContext context) override {
    return graph_.Ask(context, [](Engine& engine, auto params, auto results) {
      const ClusterVerdict verdict = CheckCluster(engine, Copy(params.getNodes()));
      results.setSafe(verdict.safe);
      Fill(results.initReasons(verdict.reasons.size()), verdict.reasons);
    });
  }

  GraphAccess graph_;
};

}  // namespace

kj::Promise<void> GraphService::structure(StructureContext context) {
  context.getResults().setStructure(kj::heap<StructureService>(graph_));
  return kj::READY_NOW;
}

}  // namespace phasor
