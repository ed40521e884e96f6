// A store in a temporary folder, and a repeatable stream of edits to put in it.
#pragma once

#include <memory>
#include <random>
#include <string>
#include <vector>

#include "engine/questions/describe.h"
#include "engine/state.h"
#include "storage/store.h"
#include "tests/support/temporary_folder.h"

namespace phasor::storage {

/// Grows a binary tree to `nodes` nodes, and then rewires and rewrites them at random.
struct Script {
  std::uint64_t nodes = 20;
  /// Bytes added to each node.
  std::size_t padding = 0;

  /// The batch that leads to `revision`.
  std::string BatchFor(Revision revision) const {
    std::minstd_rand random(revision);
    const bool growing = revision <= nodes;
    const std::uint64_t node = growing ? revision - 1 : random() % nodes;
    const std::uint64_t parent = growing || node == 0 ? (node - 1) / 2 : random() % node;
    const std::string input = std::format("n{}", parent);
    const std::vector<std::string_view> inputs(node == 0 ? 0 : 1, input);
    const std::string device =
        std::format("/job:{}{}", std::string(padding, 'a' + revision % 26), revision);
    Batch batch;
    batch.Put(std::format("n{}", node),
              {node == 0 ? "Const" : "Identity", tf::MakeDetails(device, {})}, inputs);
    return std::move(batch).bytes();
  }

  /// Applies the next `count` batches.
  Group Advance(Engine& engine, std::size_t count) const {
    Group group;
    while (group.batches.size() < count) {
      group.batches.push_back(BatchFor(engine.revision() + 1));
      OrRefuse(engine.Apply(group.batches.back()));
    }
    group.revision = engine.revision();
    group.nodes = engine.node_count();
    return group;
  }

  /// The model: an engine that has never been stored.
  Engine EngineAt(Revision revision) const {
    Engine engine;
    Advance(engine, revision);
    return engine;
  }
};

/// Whether they have the same revision, nodes and order.
inline bool Same(const Engine& left, const Engine& right) {
  const auto exported = [](const Engine& engine) {
    std::string bytes;
    ExportGraphDef(engine, [&](std::string_view piece) { bytes += piece; });
    return bytes;
  };
  return left.revision() == right.revision() && exported(left) == exported(right) &&
         GetOrder(left) == GetOrder(right);
}

/// A store whose graph "g" follows a script.
struct Fixture {
  explicit Fixture(Script script = {}, SnapshotPolicy policy = {}, const Files& files = {})
      : script(script), folder(files), store(OrRefuse(Store::At(folder.path(), policy))) {}

  void Create(Revision revision = 0) {
    engine = script.EngineAt(revision);
    file = OrRefuse(store->Create("g", engine));
  }

  /// As a large load does, but with the graph still changing while it is written.
  void CreateAhead(Revision revision) {
    engine = script.EngineAt(revision - 1);
    std::shared_ptr<NewFile> fresh = OrRefuse(store->Begin("g", engine.state().graph));
    script.Advance(engine, 1);
    file = OrRefuse(store->Create("g", engine, std::move(fresh)));
  }

  Result<void> Commit(std::size_t batches, std::vector<Origin> origins = {}) {
    Group group = script.Advance(engine, batches);
    group.origins = std::move(origins);
    return file->Append(group);
  }

  Result<void> Snapshot() { return file->Write(OrRefuse(file->Capture(engine))); }

  /// Returns the memos that were damaged.
  std::vector<std::string> Reopen() {
    file.reset();
    OpenedGraph opened = OrRefuse(store->Open("g"));
    engine = std::move(opened.engine);
    file = std::move(opened.file);
    return opened.damaged_memos;
  }

  bool IsAt(Revision revision) const { return Same(engine, script.EngineAt(revision)); }
  std::filesystem::path database() const { return folder.path() / "g.db"; }

  Script script;
  TemporaryFolder folder;
  std::unique_ptr<Store> store;
  Engine engine;
  std::unique_ptr<GraphFile> file;
};

/// "ok", or the name of the error's kind.
template <typename T>
std::string Outcome(const Result<T>& result) {
  return result ? "ok" : std::string(KindName(result.error().kind));
}

}  // namespace phasor::storage
