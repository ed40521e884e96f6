#include "daemon/graphs/registry.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace phasor {

Registry::Registry(Scheduler& scheduler, storage::Store& store, Budget budget)
    : host_{scheduler, store, [this] { when_closed_ ? ContinueClosing() : Evict(); }},
      budget_(budget) {}

Result<std::shared_ptr<HostedGraph>> Registry::Durable(std::string_view name) {
  if (const auto found = durable_.find(name); found != durable_.end()) return found->second;
  return storage::CheckGraphName(name).transform([&] {
    return durable_[std::string(name)] =
               std::make_shared<HostedGraph>(host_, std::string(name), Lifetime::kDurable);
  });
}

std::shared_ptr<HostedGraph> Registry::Cache(std::string_view path, std::string_view stamp) {
  CachedFile& file = caches_[std::string(path)];
  // Never a reload, which would keep a signature that the file no longer comes with.
  if (!file.graph || file.stamp != stamp) {
    file = {std::string(stamp),
            std::make_shared<HostedGraph>(host_, std::string(path), Lifetime::kCache)};
  }
  return file.graph;
}

std::shared_ptr<HostedGraph> Registry::Temporary() {
  return std::make_shared<HostedGraph>(host_, "(temporary)", Lifetime::kTemporary);
}

const HostedGraph* Registry::FindOpen(std::string_view name) const {
  const auto found = durable_.find(name);
  return found != durable_.end() && found->second->open() ? found->second.get() : nullptr;
}

void Registry::Tidy() {
  Evict();
  std::erase_if(durable_, [](const auto& entry) {
    return entry.second.use_count() == 1 && entry.second->idle() && entry.second->unused();
  });
  std::erase_if(caches_, [](const auto& entry) {
    return entry.second.graph.use_count() == 1 && !entry.second.graph->open();
  });
}

void Registry::Evict() {
  std::uint64_t bytes = host_.metrics.memory_bytes;
  std::uint32_t open = host_.metrics.open_graphs;
  const auto fits = [&] { return bytes <= budget_.memory_bytes && open <= budget_.open_graphs; };
  const auto discount = [&](const HostedGraph& graph) {
    bytes -= graph.bytes();
    --open;
  };
  if (fits()) return;

  std::vector<HostedGraph*> candidates;
  const auto consider = [&](HostedGraph& graph, bool pinned) {
    if (!graph.open()) return;
    if (graph.closing()) return discount(graph);
    // The graph in use stays whatever its size, or each question would read it again.
    if (!pinned && graph.idle() && graph.last_used() != host_.tick) candidates.push_back(&graph);
  };
  for (const auto& [name, graph] : durable_) consider(*graph, false);
  for (const auto& [path, file] : caches_) consider(*file.graph, file.graph.use_count() > 1);

  std::ranges::sort(candidates, {}, &HostedGraph::last_used);
  for (HostedGraph* graph : candidates) {
    if (fits()) break;
    discount(*graph);
    ++host_.metrics.evictions;
    graph->Close();
  }
}

void Registry::CloseAll(std::function<void()> done) {
  when_closed_ = std::move(done);
  ContinueClosing();
}

void Registry::ContinueClosing() {
  bool finished = true;
  for (const auto& [name, graph] : durable_) {
    if (graph->idle() && graph->open()) graph->Close();
    finished = finished && graph->idle();
  }
  if (finished) std::exchange(when_closed_, nullptr)();
}

}  // namespace phasor
