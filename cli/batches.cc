#include "cli/batches.h"

namespace phasor::cli {

json::object AskInBatches(client::Graph& graph, const char* method, json::object params,
                          const json::array& targets, std::string_view key) {
  constexpr std::size_t kBatch = 10'000;
  constexpr int kMostTries = 3;
  const auto ask = [&](std::size_t first) {
    const std::size_t last = std::min(first + kBatch, targets.size());
    params["targets"] = json::array(targets.begin() + first, targets.begin() + last);
    return graph.Ask(method, params);
  };
  for (int tries = 0; tries < kMostTries; ++tries) {
    json::object answer = ask(0);
    json::object& entries = answer.at(key).as_object();
    std::size_t next = kBatch;
    for (; next < targets.size(); next += kBatch) {
      json::object more = ask(next);
      if (more.at("revision") != answer.at("revision")) break;
      for (auto& entry : more.at(key).as_object()) entries[entry.key()] = std::move(entry.value());
    }
    if (next >= targets.size()) return answer;
  }
  client::Fail("conflict",
               "the graph keeps changing while its {} targets are answered; ask about {} at most",
               targets.size(), kBatch);
}

}  // namespace phasor::cli
