#include "daemon/graphs/registry.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace phasor {

Registry::Registry(Scheduler& scheduler, storage::Store* store, Budget budget)
    : host_{.scheduler = scheduler,
            .store = store,
            .on_progress = [this] { OnProgress(); },
            .max_open_files = budget.open_files},
      budget_(budget) {}

Result<std::shared_ptr<HostedGraph>> Registry::Durable(std::string_view name) {
  if (const auto found = durable_.find(name); found != durable_.end()) return found->second;
  if (host_.store == nullptr) {
    return std::unexpected(Error{ErrorKind::kUnknownGraph, "a private daemon stores no graphs"});
  }
  return storage::CheckGraphName(name).transform([&] {
    return durable_[std::string(name)] =
               std::make_shared<HostedGraph>(host_, std::string(name), Lifetime::kDurable);
  });
}

std::shared_ptr<HostedGraph> Registry::Cache(std::string_view path, std::string_view stamp,
                                             bool reusable) {
  CachedFile& file = caches_[std::string(path)];
  // A changed file is loaded as a new graph. A reload would keep a signature that the file no
  // longer comes with.
  if (!file.graph || file.stamp != stamp) {
    file = {std::string(stamp),
            std::make_shared<HostedGraph>(host_, std::string(path), Lifetime::kCache), reusable};
  }
  return file.graph;
}

void Registry::MakeReusable(const HostedGraph& copy) {
  for (auto& [path, file] : caches_) file.reusable |= file.graph.get() == &copy;
}

std::vector<std::string_view> Registry::UnheldCopies() const {
  std::vector<std::string_view> paths;
  for (const auto& [path, file] : caches_) {
    if (!file.held()) paths.push_back(path);
  }
  return paths;
}

void Registry::Forget(std::string_view path) {
  const auto found = caches_.find(path);
  if (found != caches_.end() && !found->second.held()) caches_.erase(found);
}

std::shared_ptr<HostedGraph> Registry::Temporary() {
  return std::make_shared<HostedGraph>(host_, "(temporary)", Lifetime::kTemporary);
}

const HostedGraph* Registry::FindOpen(std::string_view name) const {
  const auto found = durable_.find(name);
  return found != durable_.end() && found->second->open() ? found->second.get() : nullptr;
}

void Registry::Tidy(Clock::time_point now) {
  for (auto& [path, file] : caches_) {
    const std::uint64_t tick = file.graph->last_used();
    if (std::exchange(file.used_tick, tick) != tick || file.held()) file.used_at = now;
  }
  std::erase_if(caches_, [now](const auto& entry) {
    const CachedFile& file = entry.second;
    const bool wanted = file.reusable && now - file.used_at < kUnusedCopyLifetime;
    return !file.held() && !(wanted && file.graph->open());
  });
  Evict();
  std::erase_if(durable_, [](const auto& entry) {
    return entry.second.use_count() == 1 && entry.second->idle() && entry.second->unused();
  });
}

void Registry::OnProgress() {
  while (!host_.waiting_to_open.empty() && host_.open_files < host_.max_open_files) {
    const std::shared_ptr<HostedGraph> next = std::move(host_.waiting_to_open.front());
    host_.waiting_to_open.pop_front();
    next->Resume();
  }
  when_closed_ ? ContinueClosing() : Evict();
}

void Registry::Evict() {
  std::uint64_t bytes = host_.metrics.memory_bytes;
  std::uint32_t open = host_.metrics.open_graphs;
  std::size_t files = host_.open_files + host_.waiting_to_open.size();
  const auto memory_fits = [&] {
    return bytes <= budget_.memory_bytes && open <= budget_.open_graphs;
  };
  const auto fits = [&] { return memory_fits() && files <= budget_.open_files; };
  const auto discount = [&](const HostedGraph& graph) {
    bytes -= graph.bytes();
    --open;
    if (graph.durable()) --files;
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
  for (const auto& [path, file] : caches_) consider(*file.graph, file.held());

  std::ranges::sort(candidates, {}, &HostedGraph::last_used);
  for (HostedGraph* graph : candidates) {
    if (fits()) break;
    if (memory_fits() && !graph->durable()) continue;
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
