// latency_probe GRAPH TARGET: asks `ready` once a millisecond until standard input ends, and then
// prints how long the round trips took.

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <print>
#include <vector>

#include "protocol/client/client.h"

int main(int argc, char** argv) {
  using Clock = std::chrono::steady_clock;
  namespace client = phasor::client;
  if (argc != 3) return 2;
  client::Graph graph = client::Client({.start = false}).Named(argv[1]);
  const client::json::object params{{"targets", client::json::array(1, argv[2])}};
  graph.Ask("ready", params);
  std::puts("connected");
  std::fflush(stdout);

  std::vector<double> times;
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  do {
    const Clock::time_point start = Clock::now();
    graph.Ask("ready", params);
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  } while (poll(&input, 1, /*timeout=*/1) == 0);

  std::ranges::sort(times);
  std::print("{{\"questions\": {}, \"median_ms\": {}, \"p99_ms\": {}, \"worst_ms\": {}}}\n",
             times.size(), times[times.size() / 2], times[times.size() * 99 / 100], times.back());
  return 0;
}
