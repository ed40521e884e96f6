// phasor_bench_client: times requests through the C++ client library, on one kept connection.
//
// Each line of input is {"method", "operands", "params"}, and is answered with its seconds.
#include <boost/json/parse.hpp>
#include <iostream>

#include "bench/stopwatch.h"
#include "protocol/client/client.h"

namespace phasor::bench {
namespace {

namespace json = boost::json;

void Discard(std::string_view /*bytes*/) {}

void CheckApplied(std::span<const client::LineAnswer> answers) {
  for (const client::LineAnswer& answer : answers) {
    if (!answer.error.empty()) throw client::Failure(answer.error, answer.message);
  }
}

json::object Simplify(client::Client& client, const std::string& path) {
  client::Graph graph = client.Temporary();
  graph.Load(path, {});
  graph.Ask("rewrite");
  return graph.Download("export", {}, Discard);
}

json::object Perform(client::Client& client, json::object& request) {
  const std::string method(request.at("method").as_string());
  const auto operand = [&](std::size_t i) {
    return std::string(request.at("operands").at(i).as_string());
  };
  if (method == "graphs") return client.Ask("graphs");
  if (method == "start_daemon") return client.Ask("status");
  if (method == "daemon_status") return client.DaemonStatus();
  if (method == "stop_daemon") return {{"pid", client.StopDaemon().value_or(0)}};
  if (method == "simplify") return Simplify(client, operand(0));

  client::Graph graph = client.Named(operand(0));
  json::object& params = request.at("params").as_object();
  if (method == "load") return graph.Load(operand(1), {});
  if (method == "restore") return graph.Restore(operand(1));
  if (method == "watch") return graph.Watch({})();
  if (method == "diff") return client.Named(operand(1)).DiffFrom(graph);
  if (method == "backup") return graph.Download("backup", {}, Discard);
  if (method == "export" || method == "picture") {
    return graph.Download(method.c_str(), std::move(params), Discard);
  }
  if (method != "edit") return graph.Ask(method.c_str(), std::move(params));
  graph.Edit(operand(1), {}, CheckApplied);
  return {};
}

}  // namespace
}  // namespace phasor::bench

int main() {
  phasor::client::Client client({});
  for (std::string line; std::getline(std::cin, line);) {
    boost::json::value request = boost::json::parse(line);
    std::cout << phasor::bench::Time([&] { phasor::bench::Perform(client, request.as_object()); })
              << '\n'
              << std::flush;
  }
}
