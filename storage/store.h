// A folder of stored graphs, one SQLite file each. docs/storage.md describes the format.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "storage/graph_file.h"

namespace phasor::storage {

class Folder;
class NewFile;

struct OpenedGraph {
  Engine engine;
  std::unique_ptr<GraphFile> file;
  /// Memoized sections that were damaged, and so are computed again. Worth a warning.
  std::vector<std::string> damaged_memos;
};

struct ListedGraph {
  std::string name;
  /// An error for a file that is damaged or newer. It can still be dropped.
  Result<GraphInfo> info;
};

/// `usage` unless the name is 1 to 200 letters, digits, `_` and `-`.
Result<void> CheckGraphName(std::string_view name);

/// Thread-safe. Every method blocks on the disk, but long work on one graph holds up no other.
class Store {
 public:
  /// Makes the folder (0700) if need be, and clears away what a crash left half made.
  /// No other Store, in any process, may be using the folder.
  static Result<std::unique_ptr<Store>> At(const std::filesystem::path& folder,
                                           SnapshotPolicy policy = {});

  /// Sorted by name. Reads a few pages of each closed file, and no graph into memory.
  Result<std::vector<ListedGraph>> List();
  /// Sorted. Opens no graph's file.
  Result<std::vector<std::string>> Names() const;
  /// Whether the graph's file exists. Costs one stat call.
  bool Contains(std::string_view name) const;

  /// Stores a snapshot of `engine`, durably, under a new incarnation. A crash leaves the whole
  /// graph or none. `graph-exists` if the name is taken.
  Result<std::unique_ptr<GraphFile>> Create(std::string_view name, const Engine& engine,
                                            std::shared_ptr<NewFile> fresh = {});
  /// Starts writing a graph that is still being loaded, on another thread. Pass the result to
  /// Create() as `fresh`. It must not outlive the Store.
  Result<std::shared_ptr<NewFile>> Begin(std::string_view name, const Graph& graph);

  /// Restores the snapshot and replays the log. `unknown-graph` if there is none; `storage` if it
  /// is open already, or is damaged or newer, in which case the file is left untouched.
  Result<OpenedGraph> Open(std::string_view name);

  /// Durable on return. `in-use` while the graph's GraphFile exists; `unknown-graph` if none.
  Result<void> Drop(std::string_view name);

 private:
  Store(std::shared_ptr<Folder> folder, SnapshotPolicy policy);

  std::shared_ptr<GraphSlot> SlotOf(std::string_view name);
  void RequireGraph(std::string_view name) const;
  void RequireNoGraph(std::string_view name) const;

  std::shared_ptr<Folder> folder_;
  SnapshotPolicy policy_;
  /// Makes listings take turns, so that together they keep one file open.
  std::mutex listing_;
  /// Guards `slots_`, which has the graphs that are open or being worked on.
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<GraphSlot>, std::less<>> slots_;
};

}  // namespace phasor::storage
