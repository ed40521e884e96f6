// Records that are stored once each, so that equal records have equal ids.
#pragma once

#include <array>
#include <cstdint>

#include "engine/base/column.h"
#include "engine/base/digest.h"
#include "engine/base/hash_index.h"

namespace phasor::deadness {

/// A record's `digest` hashes what it means, never an id, so it does not depend on edit history.
/// The first `kReserved` records are all zero. Nothing is freed until Clear().
template <typename Record, typename Id, std::uint32_t kReserved>
class Table {
  static_assert(std::has_unique_object_representations_v<Record>);

 public:
  Id Intern(const Record& record) {
    Id id = index_.Find(record.digest, [&](Id other) { return records_[other] == record; });
    if (id != Id{}) return id;
    id = static_cast<Id>(records_.size());
    records_.GrowTo(records_.size() + 1);
    records_.Edit(id) = record;
    index_.Insert(record.digest, id);
    return id;
  }

  /// A copy, since interning moves the records.
  Record operator[](Id id) const { return records_[id]; }
  std::size_t size() const { return records_.size(); }
  std::size_t bytes() const { return records_.bytes(); }

  void Clear() {
    records_.Clear();
    records_.GrowTo(kReserved);
    index_.Clear();
  }

  void Save(SnapshotWriter& writer, Section section) const { records_.Save(writer, section); }
  /// If it returns false, call Clear().
  [[nodiscard]] bool Restore(SnapshotReader& reader, Section section) {
    if (!records_.Restore(reader, section)) return false;
    for (std::uint32_t i = kReserved; i < size(); ++i) index_.Insert(records_[Id{i}].digest, Id{i});
    return true;
  }

 private:
  Column<Record, Id> records_{nullptr, kReserved};
  HashIndex<Id> index_;
};

}  // namespace phasor::deadness
