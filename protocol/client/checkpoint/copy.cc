#include "protocol/client/checkpoint/copy.h"

#include <fcntl.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <set>

#include "protocol/client/checkpoint/fields.h"
#include "protocol/client/checkpoint/value_reader.h"
#include "protocol/client/checkpoint/writeback.h"

namespace phasor::client {
namespace {

/// Between two reports of progress, at which the caller may give up.
constexpr std::uint64_t kCopyPieceBytes = 8 << 20;

[[noreturn]] void FailToWrite(const std::filesystem::path& path) {
  throw std::filesystem::filesystem_error("", path, {errno, std::generic_category()});
}

/// The part's record, for this offset of the first shard.
TableRecord MovedTo(const CheckpointPart& part, std::uint64_t offset) {
  TableRecord moved = {part.record->key};
  ForEachField(part.record->value, [&](const ProtoField& field) {
    if (field.number != EntryField::kShard && field.number != EntryField::kOffset) {
      moved.value += field.raw;
    }
  });
  moved.value += NumberField(EntryField::kOffset, offset);
  return moved;
}

void WriteShard(const Checkpoint& from, std::span<const CheckpointPart* const> parts,
                const std::filesystem::path& path, const std::function<void(std::uint64_t)>& tell) {
  const kj::AutoCloseFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.get() < 0) FailToWrite(path);
  ValueReader reader(from);
  std::uint64_t done = 0;
  for (const CheckpointPart* part : parts) {
    auto offset = static_cast<off_t>(part->offset);
    for (std::uint64_t left = part->size; left > 0;) {
      const ssize_t count = sendfile(file.get(), reader.Descriptor(part->shard), &offset,
                                     std::min(left, kCopyPieceBytes));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) FailToWrite(path);
      if (count == 0) {
        Fail(kBadFile, "cannot read '{}': it has become shorter",
             from.ShardPath(part->shard).native());
      }
      left -= count;
      KeepDiskBusy(file.get(), done, done + count);
      tell(done += count);
    }
  }
}

}  // namespace

std::uint64_t CopyCheckpoint(const Checkpoint& from, std::span<const std::string> keys,
                             const std::filesystem::path& to, const Progress& progress) {
  constexpr std::uint32_t kProducerField = 1;
  std::vector<TableRecord> records = {
      {"", NumberField(HeaderField::kShards, 1) +
               BytesField(HeaderField::kVersion, NumberField(kProducerField, 1))}};
  std::vector<const CheckpointPart*> parts;
  for (const std::string_view key : std::set<std::string_view>(keys.begin(), keys.end())) {
    const CheckpointEntry& entry = from.At(key);
    if (entry.parts.front().record != entry.record) records.push_back(*entry.record);
    for (const CheckpointPart& part : entry.parts) parts.push_back(&part);
  }
  std::ranges::stable_sort(
      parts, {}, [](const CheckpointPart* part) { return std::pair(part->shard, part->offset); });
  std::uint64_t total = 0;
  for (const CheckpointPart* part : parts) {
    records.push_back(MovedTo(*part, total));
    total += part->size;
  }
  WriteShard(from, parts, to.native() + ShardEnding(0, 1), [&](std::uint64_t done) {
    if (progress) progress("Copying", done, total);
  });

  std::ranges::sort(records, {}, &TableRecord::key);
  const std::string index = WriteTable(records);
  const std::filesystem::path path = to.native() + ".index";
  std::ofstream file(path);
  file << index;
  file.close();
  if (!file) FailToWrite(path);
  return total + index.size();
}

}  // namespace phasor::client
