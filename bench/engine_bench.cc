// phasor_bench_engine: times the engine alone, and prints the figures as JSON.
#include <algorithm>
#include <fstream>
#include <iostream>
#include <random>
#include <sstream>

#include "bench/stopwatch.h"
#include "engine/edit/load.h"
#include "engine/graph/describe.h"
#include "engine/phases/questions.h"
#include "engine/state.h"

namespace phasor::bench {
namespace {

std::string ReadFile(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

/// Splices a new node into a random data edge, then reads back the readiness of its reader.
void TimeSplices(Engine& engine, std::size_t count, Figures& figures) {
  const Graph& graph = engine.state().graph;
  const std::uint32_t loaded = graph.capacity();
  std::mt19937 random(std::random_device{}());
  std::vector<double> times;
  times.reserve(count);
  Batch batch;
  while (times.size() < count) {
    const VertexId node{static_cast<std::uint32_t>(1 + random() % (loaded - 1))};
    if (!graph.IsNode(node) || graph.DataInputs(node).empty()) continue;
    const Edge& edge = graph.DataInputs(node).front();
    if (graph.IsBackEdge(edge)) continue;
    const std::string reader(graph.Name(node));
    const std::string name = fmt::format("spliced_{}", times.size());
    const std::string input = fmt::format("{}:{}", graph.Name(edge.source), edge.port + 0);
    batch.clear();
    batch.Put(name, {"Identity"}, {{input}});
    batch.Connect(name, reader, 0);

    const Stopwatch watch;
    OrRefuse(engine.Apply(batch.bytes()));
    OrRefuse(IsReady(engine, reader));
    times.push_back(watch.Seconds());
  }
  figures["splice_median"] = Quantile(times, 0.5);
  figures["splice_p9999"] = Quantile(times, 0.9999);
  figures["splice_worst"] = Quantile(times, 1);
}

void Run(const std::string& path, std::size_t splices) {
  const std::string file = ReadFile(path);
  Figures figures;
  Engine engine;
  figures["load"] = Time([&] { engine = OrRefuse(LoadNew(file, {})).engine; });
  figures["order"] = Time([&] { GetOrder(engine); });
  figures["export"] = Time([&] { ExportGraphDef(engine, [](std::string_view) {}); });
  TimeSplices(engine, splices, figures);
  Print(figures);
}

}  // namespace
}  // namespace phasor::bench

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: phasor_bench_engine GRAPH SPLICES\n";
    return 2;
  }
  phasor::bench::Run(argv[1], std::stoul(argv[2]));
}
