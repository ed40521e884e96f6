#include "engine/graph/definition_pool.h"

#include "engine/base/digest.h"
#include "engine/base/limits.h"
#include "engine/graph/function_uses.h"

namespace phasor {
namespace {

constexpr Section kRecords = {"definitions", 1};
constexpr Section kText = {"definitions.text", 1};

}  // namespace

DefinitionPool::DefinitionPool(Journal& journal)
    : journal_(journal), records_(&journal, 1), text_(journal) {}

std::uint64_t DefinitionPool::HashOf(tf::Definition definition) {
  return Hash64(definition.details) ^ Hash64(definition.op, 1);
}

DefinitionId DefinitionPool::Find(tf::Definition definition, std::uint64_t hash) const {
  return index_.Find(hash, [&](DefinitionId id) {
    const tf::Definition stored = (*this)[id];
    return stored.op == definition.op && stored.details == definition.details;
  });
}

DefinitionId DefinitionPool::Intern(tf::Definition definition) {
  const std::size_t size = definition.op.size() + definition.details.size();
  if (size == 0) return DefinitionId::kNone;
  const std::uint64_t hash = HashOf(definition);
  DefinitionId id = Find(definition, hash);
  if (id != DefinitionId::kNone) return id;
  if (definition.op.size() > kMaxNameBytes || size > kMaxFileBytes) {
    Refuse(ErrorKind::kTooLarge, "an op's name may have {} bytes, and its attributes {}",
           kMaxNameBytes, kMaxFileBytes);
  }

  id = DefinitionId{records_[DefinitionId::kNone].offset};
  if (id == DefinitionId::kNone) {
    id = static_cast<DefinitionId>(records_.size());
    records_.GrowTo(records_.size() + 1);
  } else {
    records_.Edit(DefinitionId::kNone).offset = records_[id].offset;
  }
  records_.Edit(id) = {
      .hash = hash,
      .offset = text_.Add(definition.op, definition.details),
      .size = static_cast<std::uint32_t>(size),
      .users = 0,
      .op_size = static_cast<std::uint16_t>(definition.op.size()),
      .op_class = tf::ClassOf(definition.op),
      .names_functions = !definition.op.empty() && !FunctionsNamed(definition).empty(),
  };
  index_.Insert(hash, id);
  journal_.OnRollback(
      [this, hash = static_cast<std::uint32_t>(hash), id] { index_.Erase(hash, id); });
  maybe_unused_.push_back(id);
  return id;
}

void DefinitionPool::Retain(DefinitionId id) {
  if (id != DefinitionId::kNone) ++records_.Edit(id).users;
}

void DefinitionPool::Release(DefinitionId id) {
  if (id != DefinitionId::kNone && --records_.Edit(id).users == 0) maybe_unused_.push_back(id);
}

void DefinitionPool::Sweep() {
  for (const DefinitionId id : maybe_unused_) {
    if (!records_.Has(id)) continue;  // Left by a batch that was rolled back.
    const Record record = records_[id];
    if (record.users != 0 || record.size == 0) continue;
    text_.Remove(record.offset, record.size);
    index_.Erase(record.hash, id);
    records_.Edit(id) = {.offset = records_[DefinitionId::kNone].offset};
    records_.Edit(DefinitionId::kNone).offset = static_cast<std::uint32_t>(id);
  }
  ClearScratch(maybe_unused_);
}

void DefinitionPool::Save(SnapshotWriter& writer) const {
  records_.Save(writer, kRecords);
  text_.Save(writer, kText);
}

void DefinitionPool::Restore(SnapshotReader& reader) {
  RestoreOrRefuse(records_, reader, kRecords);
  text_.Restore(reader, kText);
  index_.Reserve(records_.size());
  for (std::uint32_t i = 1; i < records_.size(); ++i) {
    const Record& record = records_[DefinitionId{i}];
    if (record.size != 0) index_.Insert(record.hash, DefinitionId{i});
  }
}

}  // namespace phasor
