// A graph's engine and file, as seen by the one task that holds them.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/engine.h"
#include "storage/store.h"

namespace phasor {

enum class Lifetime : std::uint8_t {
  kDurable,
  /// A read-only copy of a client's file, in memory.
  kCache,
  /// A client's own graph, in memory. It starts empty.
  kTemporary,
};

/// Counts that outlast eviction and dropping, and so only rise.
struct WorkDone {
  std::uint64_t revisions = 0;
  std::uint64_t snapshots = 0;
  std::uint64_t recomputed = 0;
  std::uint64_t memo_hits = 0;
};

/// Not thread-safe. Methods may block on the disk, and throw a Refusal.
class Workspace {
 public:
  /// Only a durable graph needs a `store`.
  Workspace(std::string name, Lifetime lifetime, storage::Store* store);

  /// Opens the graph if need be. Change it only through Apply(), or follow with Record().
  Engine& engine();
  /// Opens the graph if need be. Returns null for a graph that is not durable.
  storage::GraphFile* file();

  bool Exists() const;
  bool is_copy() const { return lifetime_ == Lifetime::kCache; }
  /// Refuses a file's copy, which only loading that file may fill.
  void RequireWritable() const;
  /// Makes `engine` the graph, durably.
  void Create(Engine engine, std::shared_ptr<storage::NewFile> fresh = {});
  /// Starts to store a graph that is being loaded, for Create(). Null unless it is durable.
  std::shared_ptr<storage::NewFile> BeginFile(const Graph& graph);

  /// The commit path: applies a batch, and adds it to the next group unless it changed nothing.
  [[nodiscard]] Result<Revision> Apply(std::string batch);
  /// Adds a batch that the engine has just applied to the next group.
  void Record(std::string batch);
  /// Stores how far a stream has come in the same commit as its batches.
  void Record(storage::Origin origin);

  /// Drop() and Close() need a task with Pace::kAlone.
  void Drop();
  /// Frees the memory, after saving the memos.
  void Close();
  /// Forgets what is in memory, which may be ahead of the disk or broken.
  void Discard();

  /// Rises with every revision, creation and drop.
  std::uint64_t changes() const { return changes_; }
  /// Per-node results computed for the present graph by this process.
  std::uint64_t recomputed() const { return work_done().recomputed - recomputed_before_drop_; }

  /// Ties a long-lived call to one graph: the first use fills `identity`, and a later one refuses
  /// if that graph has been dropped, even if another has taken its name.
  void RequireSameGraph(std::optional<std::uint64_t>& identity);

  // For HostedGraph. None of these opens the graph.
  Engine* open_engine() { return engine_ ? &*engine_ : nullptr; }
  storage::GraphFile* open_file() { return file_.get(); }
  void SetCancelFlag(const std::atomic<bool>* flag);
  /// Returns what was recorded since the last call, for the next commit.
  storage::Group TakeGroup();
  WorkDone work_done() const;

 private:
  void Open();
  void RequireStored() const;
  void Adopt(Engine engine);

  std::string name_;
  Lifetime lifetime_;
  storage::Store* store_;
  std::optional<Engine> engine_;
  std::unique_ptr<storage::GraphFile> file_;
  storage::Group group_;
  const std::atomic<bool>* cancel_ = nullptr;
  std::uint64_t changes_ = 0;
  std::uint64_t drops_ = 0;
  /// Excludes the counts that the open engine holds.
  WorkDone work_done_;
  std::uint64_t recomputed_before_drop_ = 0;
};

}  // namespace phasor
