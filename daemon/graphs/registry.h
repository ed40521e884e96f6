// Finds graphs by name or path, and keeps those in memory within a budget.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "daemon/graphs/hosted_graph.h"

namespace phasor {

struct Budget {
  std::uint64_t memory_bytes = 0;
  /// Each durable one holds a few file descriptors.
  std::uint32_t open_graphs = 256;
};

/// Belongs to the loop thread, and must outlive the graphs that it hands out.
class Registry {
 public:
  Registry(Scheduler& scheduler, storage::Store& store, Budget budget);

  /// Whatever is stored under this name, now or later. Fails only for a name that is not allowed.
  Result<std::shared_ptr<HostedGraph>> Durable(std::string_view name);
  /// The copy of a file with this stamp, or else an empty place for one.
  std::shared_ptr<HostedGraph> Cache(std::string_view path, std::string_view stamp);
  /// Ends with its last pointer.
  std::shared_ptr<HostedGraph> Temporary();

  /// Null unless this durable graph is in memory.
  const HostedGraph* FindOpen(std::string_view name) const;

  /// Forgets names that came to nothing, and evicts what the budget has no room for.
  void Tidy();

  /// Calls `done` once every durable graph has finished its tasks and is closed.
  void CloseAll(std::function<void()> done);

  Host& host() { return host_; }
  const Budget& budget() const { return budget_; }

 private:
  struct CachedFile {
    std::string stamp;
    std::shared_ptr<HostedGraph> graph;
  };

  void Evict();
  void ContinueClosing();

  Host host_;
  Budget budget_;
  std::map<std::string, std::shared_ptr<HostedGraph>, std::less<>> durable_;
  std::map<std::string, CachedFile, std::less<>> caches_;
  std::function<void()> when_closed_;
};

}  // namespace phasor
