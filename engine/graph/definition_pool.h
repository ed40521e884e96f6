// One shared copy of each op-and-attributes, function body or other text.
#pragma once

#include <cstdint>

#include "engine/base/arena.h"
#include "engine/base/hash_index.h"
#include "engine/graph/vertex.h"

namespace phasor {

/// Text that is not a node's definition is kept as details without an op.
class DefinitionPool {
 public:
  explicit DefinitionPool(Journal& journal);

  static std::uint64_t HashOf(tf::Definition definition);
  void Prefetch(std::uint64_t hash) const { index_.Prefetch(hash); }
  /// Returns kNone if the definition is not in the pool.
  DefinitionId Find(tf::Definition definition, std::uint64_t hash) const;
  /// Finds or adds the definition. Sweep() removes it again unless Retain() is called.
  DefinitionId Intern(tf::Definition definition);
  void Retain(DefinitionId id);
  void Release(DefinitionId id);
  /// Frees the definitions that nothing retains. Until then, ids stay valid.
  void Sweep();

  /// Valid until the next Intern().
  tf::Definition operator[](DefinitionId id) const {
    const Record& record = records_[id];
    const std::string_view text = text_.Text(record.offset, record.size);
    return {text.substr(0, record.op_size), text.substr(record.op_size)};
  }
  tf::OpClass ClassOf(DefinitionId id) const { return records_[id].op_class; }
  /// False if FunctionsNamed() would find none.
  bool NamesFunctions(DefinitionId id) const { return records_[id].names_functions; }
  std::uint32_t Users(DefinitionId id) const { return records_[id].users; }
  /// A hash of the contents. Ids are reused, so a cache indexed by id checks this for staleness.
  std::uint64_t Stamp(DefinitionId id) const { return records_[id].hash; }

  /// One more than the highest id.
  std::size_t capacity() const { return records_.size(); }
  std::size_t bytes() const { return records_.bytes() + text_.items().bytes(); }
  void Save(SnapshotWriter& writer) const;
  void Restore(SnapshotReader& reader);

 private:
  struct Record {
    std::uint64_t hash;
    /// In a free record, the next free one. Record 0 holds the first.
    std::uint32_t offset;
    std::uint32_t size;
    std::uint32_t users;
    std::uint16_t op_size;
    tf::OpClass op_class;
    bool names_functions;
  };
  static_assert(sizeof(Record) == 24);

  Journal& journal_;
  Column<Record, DefinitionId> records_;
  TextArena text_;
  HashIndex<DefinitionId> index_;
  std::vector<DefinitionId> maybe_unused_;
};

}  // namespace phasor
