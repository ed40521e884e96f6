#include "storage/whole_graph.h"

#include <utility>

#include "storage/chunks.h"

namespace phasor::storage {
namespace {

constexpr std::uint64_t kChunksPerWriteback = (4 << 20) / kChunkBytes;

}  // namespace

Contents WriteWholeGraph(const Folder& folder, const TemporaryFile& file, const Engine& engine,
                         std::uint64_t incarnation, const Origins& origins) {
  const Head head{incarnation, engine.revision(), engine.node_count()};
  Manifest manifest{.head = head, .origins = origins};
  BuildDatabase(folder, file.name(), [&](SQLite::Database& database) {
    SQLite::Statement insert = PrepareChunkInsert(database);
    const Sections none;
    ChunkCutter cutter(none, /*first_id=*/1, [&](std::uint64_t id, std::string_view bytes) {
      Run(insert, {id}, bytes);
      if (id % kChunksPerWriteback == 0) file.StartWriteback();
    });
    engine.Save(cutter);
    manifest.sections = cutter.TakeSections();
    WriteManifest(database, manifest);
  });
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
        const Result<Revision> applied = engine.Apply(batch);
        if (applied) return;
        throw Damaged(fmt::format("the batch logged as revision {} is refused: {}",
                                  engine.revision() + 1, applied.error().message));
      });
  if (engine.revision() != head.revision || engine.node_count() != head.nodes) {
    throw Damaged(fmt::format("it gives {} nodes at revision {}, but stored {} at revision {}",
                              engine.node_count(), engine.revision(), head.nodes, head.revision));
  }
  return {std::move(engine),
          {std::move(manifest), head, std::move(origins), log_bytes},
          std::move(damaged)};
}

}  // namespace phasor::storage
