// phasor_bench_worker: times a worker's loop over RPC, early, midway and late in a run.
// It prints a name and the mean seconds for one result on each line.
#include <chrono>
#include <iostream>
#include <optional>
#include <print>
#include <string>
#include <string_view>
#include <utility>

#include "protocol/client/connection.h"

namespace phasor::bench {
namespace {

constexpr int kTimedPhases = 8;

class Worker {
 public:
  explicit Worker(const std::string& name) {
    auto request = connection_.Daemon().graphRequest();
    request.setName(name);
    graph_ = request.send().getGraph();
  }

  void AdvanceTo(int phase) {
    for (; phase_ < phase; ++phase_) Await(graph_.advanceRequest().send());
  }

  /// With a watcher of the whole signature, each result also waits for the line that tells of it.
  double SecondsPerResult(bool watched) {
    std::optional<rpc::Subscription::Client> watcher;
    if (watched) {
      watcher = graph_.watchRequest().send().getSubscription();
      Await(watcher->nextRequest().send());
    }
    auto runnable = Await(graph_.runnableRequest().send());
    const unsigned results = kTimedPhases * runnable.getJobs().size();
    const auto start = std::chrono::steady_clock::now();
    for (unsigned i = 0; i < results; ++i) {
      std::optional<capnp::RemotePromise<rpc::Subscription::NextResults>> line;
      if (watcher) line = watcher->nextRequest().send();
      Report(runnable.getJobs()[0]);
      runnable = Await(graph_.runnableRequest().send());
      if (line) Await(std::move(*line));
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    phase_ += kTimedPhases;
    return elapsed.count() / results;
  }

 private:
  void Report(rpc::Job::Reader job) {
    auto request = graph_.replaceRequest();
    request.initTargets(1).set(0, job.getTensor());
    request.setKey(job.getKey());
    request.setValue("1");
    Await(request.send());
  }

  template <typename Results>
  capnp::Response<Results> Await(capnp::RemotePromise<Results>&& call) {
    capnp::Response<Results> response = connection_.Await(std::move(call));
    if (response.hasRefusal()) client::Raise(response.getRefusal());
    return response;
  }

  client::Connection connection_{{.start = false}, client::Connection::Target::kHome};
  rpc::Graph::Client graph_ = nullptr;
  int phase_ = 0;
};

void TimeWorker(const std::string& graph, int phases) {
  Worker worker(graph);
  const auto time_from = [&](std::string_view stage, int phase) {
    worker.AdvanceTo(phase);
    std::println("{}.alone {}", stage, worker.SecondsPerResult(false));
    std::println("{}.watched {}", stage, worker.SecondsPerResult(true));
  };
  time_from("early", 0);
  time_from("midway", phases / 2 - kTimedPhases);
  time_from("late", phases - 2 * kTimedPhases);
}

}  // namespace
}  // namespace phasor::bench

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: phasor_bench_worker GRAPH PHASES\n";
    return 2;
  }
  phasor::bench::TimeWorker(argv[1], std::stoi(argv[2]));
}
