// The same streams of edge edits, for Phasor's order and for XLA's GraphCycles.
#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "bench/stopwatch.h"

namespace phasor::bench {

/// Seconds per call of `step(i)`. A slow structure is judged by the steps that fit in two seconds.
template <typename Watch, typename Step>
double TimeSteps(int count, const Step& step) {
  const Watch watch;
  int done = 0;
  // Reading the clock can cost more than a step, so it is read ever more rarely.
  while (done < count && watch.Seconds() < 2) {
    for (const int end = std::min(count, done + done / 8 + 1); done < end;) step(done++);
  }
  return watch.Seconds() / done;
}

/// Gives `reader` the input `now`, in place of `before` unless that is negative.
struct Step {
  int reader;
  int before;
  int now;
};

/// The steps are drawn beforehand, so that drawing them is no part of either time.
template <typename Watch, typename Dag>
double TimeStream(Dag& dag, const std::vector<Step>& steps) {
  return TimeSteps<Watch>(static_cast<int>(steps.size()), [&](int i) {
    dag.Expect(steps, i);
    const Step& step = steps[i];
    if (step.before >= 0) dag.Remove(step.before, step.reader);
    dag.Insert(step.now, step.reader);
    dag.Settle();
  });
}

/// `Dag(n)` starts with nodes 0 to n-1 and no edges. It has Insert(from, to), Remove(from, to),
/// Settle(), after which its order must hold, and Expect(steps, i), which may look ahead.
template <typename Dag, typename Watch = Stopwatch>
void TimeOrderWorkloads(int size, unsigned seed, Figures& figures) {
  std::mt19937 random(seed);
  const auto below = [&](int n) { return static_cast<int>(random() % n); };
  const auto near = [&](int node) { return node - 1 - below(std::min(node, 50)); };
  {
    Dag dag(size);
    std::vector<Step> steps;
    for (int node = 1; node < size; ++node) steps.push_back({node, -1, near(node)});
    figures["order_appends"] = TimeStream<Watch>(dag, steps);
  }
  {
    const int count = size / 10;
    Dag dag(size + count);
    std::vector<int> input(size);
    for (int node = 1; node < size; ++node) dag.Insert(input[node] = node - 1, node);
    dag.Settle();
    figures["order_splices"] = TimeSteps<Watch>(count, [&](int i) {
      const int reader = 1 + below(size - 1);
      dag.Remove(input[reader], reader);
      dag.Insert(input[reader], size + i);
      dag.Insert(input[reader] = size + i, reader);
      dag.Settle();
    });
  }
  // Edges run from low numbers to high, but the structures see the nodes under other numbers.
  std::vector<int> alias(size);
  std::iota(alias.begin(), alias.end(), 0);
  {
    constexpr int kBlock = 100;
    for (int i = 0; i + kBlock <= size; i += kBlock) {
      std::shuffle(alias.begin() + i, alias.begin() + i + kBlock, random);
    }
    Dag dag(size);
    std::vector<int> input(size);
    for (int node = 1; node < size; ++node) {
      dag.Insert(alias[input[node] = near(node)], alias[node]);
      dag.Settle();
    }
    std::vector<Step> steps(size);
    for (Step& step : steps) {
      const int reader = 1 + below(size - 1);
      const int before = std::exchange(input[reader], near(reader));
      step = {alias[reader], alias[before], alias[input[reader]]};
    }
    figures["order_rewires"] = TimeStream<Watch>(dag, steps);
  }
  // A smaller graph, so that both structures finish: the late edges are the hard ones.
  const int small = std::min(size, 20'000);
  std::shuffle(alias.begin(), alias.begin() + small, random);
  std::vector<std::pair<int, int>> edges;
  for (int node = 2; node < small; ++node) {
    edges.emplace_back(alias[node - 1], alias[node]);
    edges.emplace_back(alias[near(node - 1)], alias[node]);
  }
  std::shuffle(edges.begin(), edges.end(), random);
  Dag dag(small);
  const double seconds = Time<Watch>([&] {
    for (const auto& [from, to] : edges) {
      dag.Insert(from, to);
      dag.Settle();
    }
  });
  figures["order_shuffled"] = seconds / static_cast<double>(edges.size());
}

}  // namespace phasor::bench
