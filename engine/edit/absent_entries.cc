#include "engine/edit/absent_entries.h"

namespace phasor {
namespace {

/// Holds the entries as a batch that declares them. It is left out of a snapshot that has none.
constexpr Section kAbsentEntries = {"signature.absent", 1};

}  // namespace

std::vector<Entry> AbsentEntries::List() const {
  std::vector<Entry> entries;
  entries.reserve(entries_.size());
  for (const auto& [key, digests] : entries_) {
    entries.push_back({.kind = key.first,
                       .name = key.second,
                       .tensors = {digests.begin(), digests.end()},
                       .source = EntrySource::kAbsent});
  }
  return entries;
}

bool AbsentEntries::Add(const Entry& entry) {
  return Set({entry.kind, std::string(entry.name)},
             std::vector<std::string>(entry.tensors.begin(), entry.tensors.end()));
}

bool AbsentEntries::Remove(VertexKind kind, std::string_view name) {
  return Has(kind, name) && Set({kind, std::string(name)}, std::nullopt);
}

bool AbsentEntries::Set(const Key& key, const Digests& digests) {
  const Digests old = Exchange(key, digests);
  journal_.OnRollback([this, key, old] { Exchange(key, old); });
  return old != digests;
}

AbsentEntries::Digests AbsentEntries::Exchange(const Key& key, Digests digests) {
  Digests old;
  if (auto entry = entries_.extract(key)) old = std::move(entry.mapped());
  if (digests) entries_.emplace(key, std::move(*digests));
  return old;
}

void AbsentEntries::Save(SnapshotWriter& writer) const {
  if (entries_.empty()) return;
  std::string batch;
  for (const Entry& entry : List()) Encode(EditTag::kDeclare, entry, batch);
  writer.Write(kAbsentEntries, std::as_bytes(std::span(batch)));
}

void AbsentEntries::Restore(SnapshotReader& reader) {
  if (!reader.Size(kAbsentEntries)) return;
  Column<char> batch;
  RestoreOrRefuse(batch, reader, kAbsentEntries);
  for (protozero::pbf_reader edits(batch.Slice(0, batch.size()).data(), batch.size());
       edits.next();) {
    Add(DecodeEntry(edits));
  }
}

}  // namespace phasor
