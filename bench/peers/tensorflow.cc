// Times TensorFlow's own C++ graph utilities. bench/peers.py builds it against the pip package.
#include <malloc.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <memory>
#include <sstream>
#include <string>

#include "bench/order_workloads.h"
#include "tensorflow/compiler/jit/deadness_analysis.h"
#include "tensorflow/core/common_runtime/function_utils.h"
#include "tensorflow/core/common_runtime/graph_constructor.h"
#include "tensorflow/core/graph/algorithm.h"
#include "tensorflow/core/grappler/graph_topology_view.h"
#include "xla/service/graphcycles/graphcycles.h"

namespace phasor::bench {
namespace {

namespace tf = tensorflow;

void Check(bool ok, const char* what) {
  if (ok) return;
  std::cerr << "TensorFlow failed to " << what << "\n";
  std::exit(1);
}

double ResidentBytes() {
  malloc_trim(0);
  double mapped = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE));
}

void Import(const tf::GraphDef& def, tf::Graph& graph) {
  tf::GraphConstructorOptions options;
  options.allow_internal_ops = true;
  Check(tf::ConvertGraphDefToGraph(options, def, &graph).ok(), "import the graph");
}

/// On a copy without the edges to the sink, which would make every node look used.
template <typename Pass>
double TimePass(const tf::Graph& graph, const Pass& pass) {
  tf::Graph copy(graph.flib_def());
  copy.Copy(graph);
  const tf::EdgeSet& to_sink = copy.sink_node()->in_edges();
  for (const tf::Edge* edge : std::vector<const tf::Edge*>(to_sink.begin(), to_sink.end())) {
    copy.RemoveEdge(edge);
  }
  return Time([&] { pass(&copy); });
}

void TimeStructure(const tf::GraphDef& def, const tf::Graph& graph, Figures& figures) {
  std::vector<tf::Node*> order;
  figures["traverse_by_name"] =
      Time([&] { tf::GetReversePostOrder(graph, &order, tf::NodeComparatorName()); });
  tf::grappler::GraphTopologyView view;
  figures["view"] = Time([&] { Check(view.InitializeFromGraph(def).ok(), "make a view"); });
  tf::GraphDef exported;
  figures["export"] = Time([&] { tf::ToGraphDef(&graph, &exported); });
  const int middle = graph.BuildNodeNameIndex().at(def.node(def.node_size() / 2).name())->id();
  figures["prune"] = TimePass(
      graph, [&](tf::Graph* g) { tf::PruneForReverseReachability(g, {g->FindNodeId(middle)}); });
  figures["dead"] = TimePass(graph, tf::RemoveDeadNodes);
  figures["identity"] = TimePass(graph, tf::RemoveIdentityNodes);
  figures["list-array"] = TimePass(graph, tf::RemoveListArrayConverter);
}

void TimeGraph(const std::string& group, const std::string& path, Figures& figures) {
  std::ostringstream file;
  file << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string bytes = file.str();
  tf::Graph warm_up(tf::OpRegistry::Global());
  Import({}, warm_up);

  const double empty = ResidentBytes();
  tf::GraphDef def;
  tf::Graph graph(tf::OpRegistry::Global());
  std::vector<tf::Node*> order;
  const double imported = Time([&] {
    Check(def.ParseFromString(bytes), "parse the file");
    Import(def, graph);
  });
  figures["traverse_by_id"] = Time([&] { tf::GetReversePostOrder(graph, &order); });
  figures["load"] = imported + figures["traverse_by_id"];
  figures["bytes_per_node"] = (ResidentBytes() - empty) / def.node_size();
  if (group == "structure") TimeStructure(def, graph, figures);
  if (group == "deadness") {
    std::unique_ptr<tf::DeadnessAnalysis> analysis;
    figures["deadness"] =
        Time([&] { Check(tf::DeadnessAnalysis::Run(graph, &analysis).ok(), "analyze deadness"); });
  }
  Print(figures);
  // Freeing a large graph takes seconds.
  std::fflush(stdout);
  std::_Exit(0);
}

class Cycles {
 public:
  explicit Cycles(int size) {
    for (int i = 0; i < size; ++i) cycles_.NewNode();
  }
  void Insert(int from, int to) { Check(cycles_.InsertEdge(from, to), "insert an edge"); }
  void Remove(int from, int to) { cycles_.RemoveEdge(from, to); }
  void Settle() {}

 private:
  xla::GraphCycles cycles_;
};

}  // namespace
}  // namespace phasor::bench

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  phasor::bench::Figures figures;
  if (words.size() == 3 && words[0] == "order") {
    phasor::bench::TimeOrderWorkloads<phasor::bench::Cycles>(std::stoi(words[1]),
                                                             std::stoul(words[2]), figures);
    phasor::bench::Print(figures);
    return 0;
  }
  if (words.size() == 2) phasor::bench::TimeGraph(words[0], words[1], figures);
  std::cerr << "usage: tensorflow_peer load|structure|deadness GRAPH, or order NODES SEED\n";
  return 2;
}
