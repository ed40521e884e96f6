// Times TensorFlow's own C++ graph utilities, each by its least CPU time in three runs.
// bench/peer.py builds it.
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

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

constexpr int kRuns = 3;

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

void KeepLeast(Figures& figures, const std::string& name, double seconds) {
  double& least = figures.emplace(name, seconds).first->second;
  least = std::min(least, seconds);
}

/// Only the calls into TensorFlow are timed, and not freeing what they made.
class GraphBench {
 public:
  explicit GraphBench(const std::string& path) {
    std::ostringstream file;
    file << std::ifstream(path, std::ios::binary).rdbuf();
    const std::string bytes = file.str();
    Import();  // Fills the op registry, which is no part of a graph's memory.

    const double empty = ResidentBytes();
    for (int run = 0; run < kRuns; ++run) {
      graph_.reset();
      def_ = std::make_unique<tf::GraphDef>();
      Measure("parse", [&] { Check(def_->ParseFromString(bytes), "parse the file"); });
      Measure("import", [&] { Import(); });
      if (run == 0) figures_["bytes_per_node"] = (ResidentBytes() - empty) / def_->node_size();
      std::vector<tf::Node*> order;
      Measure("traverse_by_id", [&] { tf::GetReversePostOrder(*graph_, &order); });
    }
    figures_["load"] = figures_["parse"] + figures_["import"] + figures_["traverse_by_id"];
  }

  const Figures& figures() const { return figures_; }

  void TimeStructure() {
    const std::string& middle = def_->node(def_->node_size() / 2).name();
    const int kept = graph_->BuildNodeNameIndex().at(middle)->id();
    Repeat<std::vector<tf::Node*>>("traverse_by_name", [&](auto& order) {
      tf::GetReversePostOrder(*graph_, &order, tf::NodeComparatorName());
    });
    Repeat<tf::grappler::GraphTopologyView>(
        "view", [&](auto& view) { Check(view.InitializeFromGraph(*def_).ok(), "make a view"); });
    Repeat<tf::GraphDef>("export", [&](auto& def) { tf::ToGraphDef(graph_.get(), &def); });
    for (int run = 0; run < kRuns; ++run) TimePasses(kept);
  }

  void TimeDeadness() {
    Repeat<std::unique_ptr<tf::DeadnessAnalysis>>("deadness", [&](auto& analysis) {
      Check(tf::DeadnessAnalysis::Run(*graph_, &analysis).ok(), "analyze deadness");
    });
  }

 private:
  template <typename Work>
  void Measure(const std::string& name, const Work& work) {
    KeepLeast(figures_, name, Time<CpuStopwatch>(work));
  }

  template <typename Result, typename Work>
  void Repeat(const std::string& name, const Work& work) {
    for (int run = 0; run < kRuns; ++run) {
      Result result;
      Measure(name, [&] { work(result); });
    }
  }

  void Import() {
    graph_ = std::make_unique<tf::Graph>(tf::OpRegistry::Global());
    tf::GraphConstructorOptions options;
    options.allow_internal_ops = true;
    Check(tf::ConvertGraphDefToGraph(options, *def_, graph_.get()).ok(), "import the graph");
  }

  /// Without the edges to the sink, which would make every node look used.
  std::unique_ptr<tf::Graph> Copy() const {
    auto copy = std::make_unique<tf::Graph>(graph_->flib_def());
    copy->Copy(*graph_);
    const tf::EdgeSet& to_sink = copy->sink_node()->in_edges();
    for (const tf::Edge* edge : std::vector<const tf::Edge*>(to_sink.begin(), to_sink.end())) {
      copy->RemoveEdge(edge);
    }
    return copy;
  }

  void TimePasses(int kept) {
    std::unique_ptr<tf::Graph> copy = Copy();
    // No shape has a converter, so the next pass can have the same copy.
    Measure("list-array", [&] { Check(!tf::RemoveListArrayConverter(copy.get()), "keep all"); });
    Measure("identity", [&] { tf::RemoveIdentityNodes(copy.get()); });
    copy = Copy();
    Measure("dead", [&] { tf::RemoveDeadNodes(copy.get()); });
    copy = Copy();
    Measure("prune",
            [&] { tf::PruneForReverseReachability(copy.get(), {copy->FindNodeId(kept)}); });
  }

  std::unique_ptr<tf::GraphDef> def_ = std::make_unique<tf::GraphDef>();
  std::unique_ptr<tf::Graph> graph_;
  Figures figures_;
};

class Cycles {
 public:
  explicit Cycles(int size) {
    for (int i = 0; i < size; ++i) cycles_.NewNode();
  }
  void Insert(int from, int to) { Check(cycles_.InsertEdge(from, to), "insert an edge"); }
  void Remove(int from, int to) { cycles_.RemoveEdge(from, to); }
  void Settle() {}
  void Expect(const std::vector<Step>& /*steps*/, int /*next*/) {}

 private:
  xla::GraphCycles cycles_;
};

Figures TimeCycles(int size, unsigned seed) {
  Figures least;
  for (int run = 0; run < kRuns; ++run) {
    Figures figures;
    TimeOrderWorkloads<Cycles, CpuStopwatch>(size, seed, figures);
    for (const auto& [name, seconds] : figures) KeepLeast(least, name, seconds);
  }
  return least;
}

int Main(const std::vector<std::string>& words) {
  if (words.size() == 3 && words[0] == "order") {
    Print(TimeCycles(std::stoi(words[1]), std::stoul(words[2])));
    return 0;
  }
  if (words.size() != 2) {
    std::cerr << "usage: tensorflow_peer load|structure|deadness GRAPH, or order NODES SEED\n";
    return 2;
  }
  GraphBench bench(words[1]);
  if (words[0] == "structure") bench.TimeStructure();
  if (words[0] == "deadness") bench.TimeDeadness();
  Print(bench.figures());
  // Freeing a large graph takes seconds.
  std::fflush(stdout);
  std::_Exit(0);
}

}  // namespace
}  // namespace phasor::bench

int main(int argc, char** argv) { return phasor::bench::Main({argv + 1, argv + argc}); }
