// phasor_bench_rpc: times calls to a running daemon, with typed messages and no JSON.
#include <deque>
#include <iostream>
#include <random>

#include "bench/stopwatch.h"
#include "protocol/client/client.h"
#include "protocol/client/connection.h"

namespace phasor::bench {
namespace {

constexpr int kCalls = 5000;
constexpr unsigned kLinesPerCall = 1000;
constexpr std::size_t kCallsInFlight = 8;

class RpcBench {
 public:
  explicit RpcBench(const std::string& name) : name_(name) {
    auto request = daemon_.graphRequest();
    request.setName(name);
    graph_ = request.send().getGraph();
    stream_ = graph_.editRequest().send().getStream();
  }

  /// The two kinds of call alternate, so that both meet the same conditions.
  void TimeQuestions(const std::string& target, Figures& figures) {
    std::vector<double> empty;
    std::vector<double> ready;
    for (int i = 0; i < kCalls; ++i) {
      empty.push_back(Time([&] { Await(daemon_.versionRequest().send()); }));
      ready.push_back(Time([&] {
        auto request = graph_.readyRequest();
        request.initTargets(1).set(0, target);
        Await(request.send());
      }));
    }
    figures["empty_call"] = Quantile(empty, 0.5);
    figures["ready_call"] = Quantile(ready, 0.5);
  }

  /// From sending an edit to the line that tells a watcher of it.
  void TimeEvents(Figures& figures) {
    auto watch = graph_.watchRequest();
    watch.initTargets(1).set(0, "bench_probe");
    rpc::Subscription::Client subscription = watch.send().getSubscription();
    Await(subscription.nextRequest().send());
    const auto before = Await(daemon_.statusRequest().send());
    std::vector<double> times;
    for (int i = 0; i < kCalls; ++i) {
      auto line = subscription.nextRequest().send();
      Await(daemon_.versionRequest().send());
      auto request = stream_.sendRequest();
      rpc::Edit::Builder edit = request.initLines(1)[0].initEdits(1)[0];
      i % 2 == 0 ? Put(edit, "bench_probe", "") : edit.setRemove("bench_probe");
      const Stopwatch stopwatch;
      auto sent = request.send();
      Await(std::move(line));
      times.push_back(stopwatch.Seconds());
      Await(std::move(sent));
    }
    const auto after = Await(daemon_.statusRequest().send());
    figures["event"] = Quantile(times, 0.5);
    figures["commit"] =
        (after.getMetrics().getCommitSeconds() - before.getMetrics().getCommitSeconds()) / kCalls;
  }

  /// Each edit adds a node that reads a random one of the graph's.
  void TimeStream(std::size_t count, Figures& figures) {
    const boost::json::object order = client::Client({.start = false}).Named(name_).Ask("order");
    const boost::json::array& nodes = order.at("nodes").as_array();
    std::mt19937 random(std::random_device{}());
    std::vector<std::string> inputs(count);
    for (std::string& input : inputs) input = nodes[random() % nodes.size()].as_string();

    std::deque<capnp::RemotePromise<rpc::EditStream::SendResults>> calls;
    const Stopwatch stopwatch;
    for (std::size_t sent = 0; sent + kLinesPerCall <= count || !calls.empty();) {
      if (sent + kLinesPerCall <= count && calls.size() < kCallsInFlight) {
        auto request = stream_.sendRequest(capnp::MessageSize{32 * kLinesPerCall, 0});
        for (rpc::Line::Builder line : request.initLines(kLinesPerCall)) {
          Put(line.initEdits(1)[0], std::format("rpc_{}", sent), inputs[sent]);
          line.setNumber(++sent);
        }
        calls.push_back(request.send());
        continue;
      }
      const auto answers = Await(std::move(calls.front()));
      if (answers.getAnswers().size() != kLinesPerCall)
        throw std::runtime_error("an edit was refused");
      calls.pop_front();
    }
    figures["streamed_edit"] = stopwatch.Seconds() / static_cast<double>(count);
  }

 private:
  static void Put(rpc::Edit::Builder edit, const std::string& name, const std::string& input) {
    rpc::Node::Builder node = edit.initPut();
    node.setName(name);
    node.setOp("Relu");
    if (!input.empty()) node.initInputs(1).set(0, input);
    auto attr = node.initAttrs(1)[0];
    attr.setName("T");
    attr.initValue().setJson(R"({"type":"DT_FLOAT"})");
  }

  template <typename Results>
  capnp::Response<Results> Await(capnp::RemotePromise<Results>&& call) {
    capnp::Response<Results> response = connection_.Await(std::move(call));
    if constexpr (requires { response.hasRefusal(); }) {
      if (response.hasRefusal()) client::Raise(response.getRefusal());
    }
    return response;
  }

  std::string name_;
  client::Connection connection_{{.start = false}};
  rpc::Daemon::Client daemon_ = connection_.Daemon();
  rpc::Graph::Client graph_ = nullptr;
  rpc::EditStream::Client stream_ = nullptr;
};

}  // namespace
}  // namespace phasor::bench

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: phasor_bench_rpc GRAPH TARGET EDITS\n";
    return 2;
  }
  phasor::bench::Figures figures;
  phasor::bench::RpcBench bench(argv[1]);
  bench.TimeQuestions(argv[2], figures);
  bench.TimeEvents(figures);
  bench.TimeStream(std::stoul(argv[3]), figures);
  phasor::bench::Print(figures);
}
