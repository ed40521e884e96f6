// Finds graphs by name or path, and keeps those in memory within a budget.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/graphs/hosted_graph.h"

namespace phasor {

struct Budget {
  std::uint64_t memory_bytes = 0;
  std::uint32_t open_graphs = 256;
  /// How many open graphs may be durable, and so hold file descriptors. At least 2. Unlike the
  /// others, this limit is hard: a graph waits for another to close.
  std::uint32_t open_files = 256;
};

/// How long the copy of a file stays after its last use.
inline constexpr std::chrono::minutes kUnusedCopyLifetime{10};

/// Belongs to the loop thread, and must outlive the graphs that it hands out.
class Registry {
 public:
  using Clock = std::chrono::steady_clock;

  /// Without a `store` there are no durable graphs.
  Registry(Scheduler& scheduler, storage::Store* store, Budget budget);

  /// The durable graph of this name, which need not exist yet. Fails only for an invalid name.
  Result<std::shared_ptr<HostedGraph>> Durable(std::string_view name);
  /// The cached copy of the file with this stamp, or else an empty graph to load it into. Unless it
  /// is `reusable`, the copy is freed once nobody holds it.
  std::shared_ptr<HostedGraph> Cache(std::string_view path, std::string_view stamp,
                                     bool reusable = true);
  void MakeReusable(const HostedGraph& copy);
  /// The paths of the copies that nobody holds. Valid until the next call.
  std::vector<std::string_view> UnheldCopies() const;
  /// Frees the copy of a file, unless somebody holds it.
  void Forget(std::string_view path);
  /// A new empty graph, which is freed with the last pointer to it.
  std::shared_ptr<HostedGraph> Temporary();

  /// Null unless this durable graph is in memory.
  const HostedGraph* FindOpen(std::string_view name) const;

  /// Drops unused entries and expired copies of files, and evicts graphs to meet the budget.
  void Tidy(Clock::time_point now = Clock::now());

  /// Calls `done` once every durable graph has finished its tasks and is closed.
  void CloseAll(std::function<void()> done);

  Host& host() { return host_; }
  const Budget& budget() const { return budget_; }

 private:
  struct CachedFile {
    std::string stamp;
    std::shared_ptr<HostedGraph> graph;
    bool reusable = true;
    /// When Tidy() last saw the copy in use, and its HostedGraph::last_used() at that time.
    Clock::time_point used_at = Clock::now();
    std::uint64_t used_tick = 0;

    bool held() const { return graph.use_count() > 1; }
  };

  void OnProgress();
  void Evict();
  void ContinueClosing();

  Host host_;
  Budget budget_;
  std::map<std::string, std::shared_ptr<HostedGraph>, std::less<>> durable_;
  std::map<std::string, CachedFile, std::less<>> caches_;
  std::function<void()> when_closed_;
};

}  // namespace phasor
