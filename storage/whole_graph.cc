#include "storage/whole_graph.h"

#include <limits>
#include <utility>

#include "engine/graph/graph.h"

namespace phasor::storage {
namespace {

constexpr std::uint64_t kChunksPerWriteback = (4 << 20) / kChunkBytes;

}  // namespace

NewFile::NewFile(const Folder& folder)
    : file_(folder), database_(BeginDatabase(folder, file_.name())) {}

Sections NewFile::WriteChunks(const Sections& stored,
                              const std::function<void(ChunkCutter&)>& save) {
  SQLite::Statement insert = PrepareChunkInsert(*database_);
  ChunkCutter cutter(stored, FirstUnusedChunkId(*database_),
                     [&](std::uint64_t id, std::string_view bytes) {
                       Run(insert, {id}, bytes);
                       if (id % kChunksPerWriteback == 0) file_.StartWriteback();
                     });
  save(cutter);
  return cutter.TakeSections();
}

void NewFile::WriteAhead(const Graph& graph) {
  auto frozen = std::make_shared<FrozenSections>();
  graph.Save(*frozen);
  // Named, since std::async needs it again when it cannot start a thread.
  const auto write = [this, frozen] {
    return WriteChunks({}, [&](ChunkCutter& cutter) {
      while (!abandoned_ && frozen->CutNext(cutter)) {
      }
    });
  };
  ahead_ = std::async(write);
}

Contents NewFile::Finish(const Engine& engine, std::uint64_t incarnation, const Origins& origins) {
  const Sections stored = ahead_.valid() ? ahead_.get() : Sections();
  const Head head{incarnation, engine.revision(), engine.node_count()};
  Manifest manifest{.head = head, .origins = origins};
  manifest.sections = WriteChunks(stored, [&](ChunkCutter& cutter) { engine.Save(cutter); });
  if (!stored.empty()) {
    ChunkSweeper(manifest.sections).Step(*database_, std::numeric_limits<std::uint64_t>::max());
  }
  WriteManifest(*database_, manifest);
  FinishDatabase(std::move(database_));
  return {.snapshot = std::move(manifest), .head = head, .origins = origins};
}

WholeGraph ReadWholeGraph(SQLite::Database& database, std::uint64_t last_id) {
  std::vector<std::string> damaged;
  Manifest manifest = ReadManifest(database, damaged);
  ChunkReader reader(database, manifest.sections);
  Engine engine = OrRefuse(Engine::Restore(reader));
  manifest.sections = reader.TakeVerified();
  damaged.insert(damaged.end(), reader.damaged_memos().begin(), reader.damaged_memos().end());

  Head head = manifest.head;
  Origins origins = manifest.origins;
  const std::uint64_t log_bytes =
      ReadLog(database, last_id, head, origins, [&](std::string_view batch) {
        const Result<Revision> applied = engine.Replay(batch);
        if (applied) return;
        throw Damaged(std::format("the batch logged as revision {} is refused: {}",
                                  engine.revision() + 1, applied.error().message));
      });
  if (engine.revision() != head.revision || engine.node_count() != head.nodes) {
    throw Damaged(std::format("it gives {} nodes at revision {}, but stored {} at revision {}",
                              engine.node_count(), engine.revision(), head.nodes, head.revision));
  }
  return {std::move(engine),
          {std::move(manifest), head, std::move(origins), log_bytes},
          std::move(damaged)};
}

}  // namespace phasor::storage
