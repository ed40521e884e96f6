// phasor_bench_engine: times the engine alone.
#include <malloc.h>

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <fstream>
#include <iostream>
#include <random>
#include <ranges>
#include <sstream>

#include "bench/order_workloads.h"
#include "engine/load/load.h"
#include "engine/prefetch.h"
#include "engine/questions/canonical_export.h"
#include "engine/questions/phases.h"
#include "engine/questions/structure.h"
#include "engine/rewrite/rewrite.h"
#include "engine/state.h"

namespace phasor::bench {
namespace {

std::string ReadFile(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

/// The worst case of a snapshot: one that is never read, so that edits must copy all they touch.
struct StuckSnapshot : SnapshotWriter {
  void Write(Section /*section*/, std::span<const std::byte> /*bytes*/) override {}
  void WriteColumn(Section /*section*/, const RawColumn& column) override {
    columns.push_back(column.Freeze());
  }
  std::vector<std::shared_ptr<FrozenBytes>> columns;
};

/// Splices a new node into a random data edge, then reads back the readiness of its reader. The
/// last tenth run during a snapshot.
void TimeSplices(Engine& engine, std::size_t count, Figures& figures) {
  const Graph& graph = engine.state().graph;
  const std::uint32_t loaded = graph.capacity();
  std::mt19937 random(std::random_device{}());
  std::vector<double> times;
  times.reserve(count);
  Batch batch;
  StuckSnapshot snapshot;
  while (times.size() < count) {
    const VertexId node{static_cast<std::uint32_t>(1 + random() % (loaded - 1))};
    if (!graph.IsNode(node) || graph.DataInputs(node).empty()) continue;
    const Edge& edge = graph.DataInputs(node).front();
    if (graph.IsBackEdge(edge)) continue;
    const std::string reader(graph.Name(node));
    const std::string name = std::format("spliced_{}", times.size());
    const std::string input = std::format("{}:{}", graph.Name(edge.source), edge.port + 0);
    batch.clear();
    batch.Put(name, {"Identity"}, {{input}});
    batch.Connect(name, reader, 0);

    const Stopwatch watch;
    if (times.size() == count / 10 * 9) engine.Save(snapshot);
    OrRefuse(engine.Apply(batch.bytes()));
    OrRefuse(IsReady(engine, reader));
    times.push_back(watch.Seconds());
  }
  figures["splice_median"] = Quantile(times, 0.5);
  figures["splice_p9999"] = Quantile(times, 0.9999);
  figures["splice_worst"] = Quantile(times, 1);
}

void TimeStructure(const std::string& file, Figures& figures) {
  Engine engine = OrRefuse(LoadNew(file, {})).engine;
  figures["traverse_by_name"] = Time([&] { OrRefuse(Traverse(engine, {.by = SortKey::kName})); });
  figures["traverse_by_id"] = Time([&] { OrRefuse(Traverse(engine, {.by = SortKey::kId})); });
  figures["export"] = Time([&] { ExportCanonical(engine, false, [](std::string_view) {}); });

  // The view costs nothing to make, so this asks it about every node, which TensorFlow's does not.
  const Graph& graph = engine.state().graph;
  std::vector<std::string> names;
  for (const VertexId id : graph.All(VertexKind::kNode)) names.emplace_back(graph.Name(id));
  const std::vector<std::string_view> nodes(names.begin(), names.end());
  figures["view"] = Time([&] {
    const TopologyView view = OrRefuse(TopologyView::Make(engine, {}));
    view.ForEach(nodes, [](const Result<Neighbors>& found) { found.value(); });
  });

  const std::pair<const char*, Pass> passes[] = {{"prune", Pass::kPrune},
                                                 {"dead", Pass::kDead},
                                                 {"identity", Pass::kIdentity},
                                                 {"list-array", Pass::kListArray}};
  for (const auto& [name, pass] : passes) {
    RewriteOptions options = {.passes = {pass}, .protect = false};
    if (pass == Pass::kPrune) options.keep = {std::string(nodes[nodes.size() / 2])};
    Engine copy = OrRefuse(LoadNew(file, {.signature = Signature{}})).engine;
    const Stopwatch watch;
    const Rewrite rewrite = OrRefuse(PlanRewrite(copy, options));
    figures[std::format("{}_plan", name)] = watch.Seconds();
    OrRefuse(copy.Apply(rewrite.edit.bytes()));
    copy.Propagate();
    figures[name] = watch.Seconds();
  }
}

/// The graph and its order without the rest of the engine, as GraphCycles is.
class Dag {
 public:
  explicit Dag(int size) {
    for (int i = 0; i < size; ++i) {
      graph_.Define(graph_.Intern(VertexKind::kNode, std::to_string(i)), DefinitionId::kNone);
    }
    Settle();
  }
  void Insert(int from, int to) {
    const Link link = {Id(from)};
    graph_.Splice(Id(to), graph_[Id(to)].edge_count, 0, {&link, 1});
  }
  void Remove(int from, int to) {
    const std::span<const Edge> edges = graph_.Edges(Id(to));
    graph_.Splice(Id(to), std::ranges::find(edges, Id(from), &Edge::source) - edges.begin(), 1, {});
  }
  void Settle() {
    order_.Update();
    graph_.ClearChanges();
  }
  /// What Prefetch() does for a stream, once it has found the vertices.
  void Expect(std::span<const Step> steps, std::size_t next) const {
    if (next % kLookAhead != 0) return;
    boost::container::static_vector<VertexId, std::size_t{3} * kLookAhead> ids;
    for (const Step& step : steps | std::views::drop(next) | std::views::take(kLookAhead)) {
      if (step.before >= 0) ids.push_back(Id(step.before));
      ids.insert(ids.end(), {Id(step.now), Id(step.reader)});
    }
    PrefetchEdited(graph_, order_, {ids.data(), ids.size()});
  }

 private:
  static VertexId Id(int node) { return static_cast<VertexId>(node + 1); }

  Journal journal_;
  Graph graph_{journal_};
  Order order_{graph_, journal_};
};

bool Run(const std::vector<std::string>& words) {
  Figures figures;
  if (words.size() == 3 && words[0] == "order") {
    TimeOrderWorkloads<Dag>(std::stoi(words[1]), std::stoul(words[2]), figures);
  } else if (words.size() == 3 && words[0] == "splices") {
    Engine engine = OrRefuse(LoadNew(ReadFile(words[1]), {})).engine;
    TimeSplices(engine, std::stoul(words[2]), figures);
  } else if (words.size() == 2 && words[0] == "structure") {
    TimeStructure(ReadFile(words[1]), figures);
  }
  Print(figures);
  return !figures.empty();
}

}  // namespace
}  // namespace phasor::bench

int main(int argc, char** argv) {
  // As in the daemon: large columns grow by remapping.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  if (phasor::bench::Run({argv + 1, argv + argc})) return 0;
  std::cerr << "usage: phasor_bench_engine structure GRAPH | splices GRAPH COUNT | order "
               "NODES SEED\n";
  return 2;
}
