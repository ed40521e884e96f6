// Times each step of the benchmarks' jobs in TensorFlow's C++ library. bench/peer.py builds it, and
// adds the steps up to whole jobs. It prints a name and a number on each line.
//
// Steps are timed by CPU time. Starting TensorFlow, copying the graph between passes and freeing
// memory are not timed.
#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <fstream>
#include <iostream>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tensorflow/compiler/jit/deadness_analysis.h"
#include "tensorflow/core/common_runtime/function_utils.h"
#include "tensorflow/core/common_runtime/graph_constructor.h"
#include "tensorflow/core/graph/algorithm.h"
#include "tensorflow/core/platform/env.h"

namespace {

namespace tf = tensorflow;

void Check(bool ok, const char* what) {
  if (ok) return;
  std::cerr << "TensorFlow failed to " << what << "\n";
  std::exit(1);
}

void Report(const std::string& name, double value) {
  std::cout << name << " " << std::to_string(value) << "\n";
}

template <typename Work>
void Time(const std::string& name, const Work& work) {
  const std::clock_t start = std::clock();
  work();
  Report(name, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}

double ResidentBytes() {
  double size = 0;
  double pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

void Parse(const std::string& path, tf::GraphDef& def) {
  std::string bytes;
  Check(tf::ReadFileToString(tf::Env::Default(), path, &bytes).ok(), "read the file");
  Check(def.ParseFromString(bytes), "parse the file");
}

/// Moving the GraphDef in is faster than copying it, and takes less memory.
std::unique_ptr<tf::Graph> Import(tf::GraphDef&& def) {
  auto graph = std::make_unique<tf::Graph>(tf::OpRegistry::Global());
  tf::GraphConstructorOptions options;
  options.allow_internal_ops = true;
  Check(tf::ConvertGraphDefToGraph(options, std::move(def), graph.get()).ok(), "import the graph");
  return graph;
}

void TimeOrder(const tf::Graph& graph) {
  std::vector<tf::Node*> order;
  Time("order", [&] { tf::GetReversePostOrder(graph, &order); });
  Time("print", [&] {
    std::ofstream out("/dev/null");
    for (const tf::Node* node : order) out << node->name() << '\n';
  });
  Time("order_again", [&] { tf::GetReversePostOrder(graph, &order); });
}

void TimeExport(const std::string& pass, const tf::Graph& graph, const std::string& path) {
  tf::GraphDef def;
  Time(pass + ".export", [&] {
    graph.ToGraphDef(&def);
    std::ofstream file(path, std::ios::binary);
    Check(def.SerializeToOstream(&file), "write the file");
  });
  Report(pass + ".nodes", def.node_size());
  unlink(path.c_str());
}

/// The edges to the sink would make every node look used.
void DetachSink(tf::Graph& graph) {
  const tf::EdgeSet& edges = graph.sink_node()->in_edges();
  for (const tf::Edge* edge : std::vector<const tf::Edge*>(edges.begin(), edges.end())) {
    graph.RemoveEdge(edge);
  }
}

void TimePasses(tf::Graph& graph, const std::string& kept, const std::string& output) {
  const auto run = [&](const std::string& name, tf::Graph& subject, const auto& pass) {
    DetachSink(subject);
    Time(name, [&] { pass(&subject); });
    TimeExport(name, subject, output);
  };
  const auto run_on_copy = [&](const std::string& name, const auto& pass) {
    tf::Graph copy(graph.flib_def());
    copy.Copy(graph);
    run(name, copy, pass);
  };
  run("list-array", graph, [](tf::Graph* subject) {
    Check(!tf::RemoveListArrayConverter(subject), "leave the graph whole for the next pass");
  });
  run_on_copy("identity", tf::RemoveIdentityNodes);
  run_on_copy("dead", tf::RemoveDeadNodes);
  const tf::Node* target = graph.BuildNodeNameIndex().at(kept);
  run("prune", graph,
      [&](tf::Graph* subject) { tf::PruneForReverseReachability(subject, {target}); });
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const bool deadness = words.size() == 2 && words[1] == "deadness";
  const bool passes = words.size() == 4 && words[1] == "passes";
  if (words.size() != 1 && !deadness && !passes) {
    std::cerr << "usage: tensorflow_peer GRAPH [deadness | passes KEPT_NODE SCRATCH_FILE]\n";
    return 2;
  }
  Import({});  // Fills the op registry, which is no part of a graph's time or memory.
  const double empty = ResidentBytes();
  tf::GraphDef def;
  std::unique_ptr<tf::Graph> graph;
  Time("parse", [&] { Parse(words[0], def); });
  Time("import", [&] { graph = Import(std::move(def)); });
  Report("bytes", ResidentBytes() - empty);
  TimeOrder(*graph);
  std::unique_ptr<tf::DeadnessAnalysis> analysis;
  if (deadness) {
    Time("deadness",
         [&] { Check(tf::DeadnessAnalysis::Run(*graph, &analysis).ok(), "analyze deadness"); });
  }
  if (passes) TimePasses(*graph, words[2], words[3]);
  // Freeing a large graph takes seconds.
  std::cout.flush();
  std::_Exit(0);
}
