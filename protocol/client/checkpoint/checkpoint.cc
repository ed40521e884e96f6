#include "protocol/client/checkpoint/checkpoint.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <fstream>
#include <map>

#include "protocol/client/checkpoint/fields.h"
#include "text/tensor_fields.h"

namespace phasor::client {
namespace {

namespace fs = std::filesystem;
using Cause = UnreadableCheckpoint::Cause;

/// By DataType. Zero for a type without a fixed size; those narrower than a byte take one.
constexpr auto kElementSizes =
    std::to_array<std::uint8_t>({0, 4,  8, 4, 1, 2, 1, 0, 8, 8, 1, 1, 1, 4, 2, 2, 2,
                                 2, 16, 2, 0, 0, 4, 8, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1});

constexpr std::string_view kNewerFormat =
    "is in a format that Phasor does not know, such as a newer or a big-endian one; save it again";

/// Up to `limit` bytes, of a file that must be there.
std::string ReadStart(const fs::path& file, std::size_t limit) {
  std::error_code absent;
  if (!fs::is_regular_file(file, absent)) {
    throw UnreadableCheckpoint(Cause::kMissing, file, "is missing; copy the whole model again");
  }
  std::string bytes(std::min<std::uintmax_t>(limit, fs::file_size(file, absent)), '\0');
  if (!std::ifstream(file).read(bytes.data(), std::ssize(bytes))) {
    Fail(kBadFile, "cannot read '{}': {}", file.native(), std::strerror(errno));
  }
  if (bytes.starts_with("version https://git-lfs") || bytes.starts_with("/annex/objects/")) {
    throw UnreadableCheckpoint(Cause::kMissing, file,
                               "is a Git LFS or git-annex pointer; fetch the real file");
  }
  return bytes;
}

/// A checkpoint of version 1 has no index, and is the file PREFIX or the files
/// PREFIX-0000K-of-0000N.
void RefuseVersion1(const fs::path& prefix) {
  const std::string start = prefix.filename();
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(prefix.parent_path() / ".", unreadable)) {
    const std::string name = entry.path().filename();
    if (name != start && !name.starts_with(start + "-00000-of-")) continue;
    throw UnreadableCheckpoint(Cause::kUnknownFormat, prefix.parent_path() / name,
                               "is a checkpoint of version 1; save it again with TensorFlow");
  }
}

/// In TensorFlow's OrderedCode: as many one bits as it has bytes, and then the number.
void AppendSigned(std::int64_t number, std::string& key) {
  if (number == Extent::kAll) return key.push_back('\x7f');
  const int size = (std::bit_width(static_cast<std::uint64_t>(number)) / 7) + 1;
  const std::uint64_t code = static_cast<std::uint64_t>(number) | (~std::uint64_t{0} << (7 * size));
  for (int byte = size; byte-- > 0;) key.push_back(static_cast<char>(code >> (8 * byte)));
}

/// The key under which the index lists one slice of a tensor.
std::string SliceKey(std::string_view tensor, const Box& slice) {
  std::string key(1, '\0');
  for (const char byte : tensor) {
    key.push_back(byte);
    if (byte == '\0' || byte == '\xff') key.push_back(static_cast<char>(~byte));
  }
  key += {'\0', '\1', '\1', static_cast<char>(slice.size())};
  for (const auto& [start, length] : slice) {
    AppendSigned(start, key);
    AppendSigned(length, key);
  }
  return key;
}

/// From a TensorShapeProto. An unknown rank gives a shape that is not valid.
Shape ParseShape(std::string_view message) {
  Shape shape;
  ForEachField(message, [&](const ProtoField& field) {
    if (field.number == tf::ShapeField::kDim) {
      shape.push_back(static_cast<std::int64_t>(FindField(field.bytes, tf::DimField::kSize).value));
    }
    if (field.number == tf::ShapeField::kUnknownRank && field.value != 0) shape.push_back(-1);
  });
  return shape;
}

/// From a TensorSliceProto.
Box ParseSlice(std::string_view message) {
  Box box;
  ForEachField(message, [&](const ProtoField& extent) {
    const ProtoField length = FindField(extent.bytes, 2);
    box.push_back({static_cast<std::int64_t>(FindField(extent.bytes, 1).value),
                   length.raw.empty() ? Extent::kAll : static_cast<std::int64_t>(length.value)});
  });
  return box;
}

}  // namespace

UnreadableCheckpoint::UnreadableCheckpoint(Cause cause, const fs::path& file,
                                           std::string_view problem)
    : Failure(kBadFile, std::format("'{}' {}", file.native(), problem)),
      cause_(cause),
      brief_(std::format("'{}' {}", file.filename().native(), problem)) {}

std::string ShardEnding(std::uint32_t shard, std::uint32_t count) {
  return std::format(".data-{:05}-of-{:05}", shard, count);
}

Checkpoint::Checkpoint(fs::path prefix) : prefix_(std::move(prefix)) {
  if (prefix_.empty()) Fail(kBadFile, "the model has no checkpoint; copy the whole model again");
  ReadIndex();
  try {
    ReadHeader();
    ReadEntries();
  } catch (const protozero::exception&) {
    Require(false);
  }
  CheckShards();
}

const CheckpointEntry& Checkpoint::At(std::string_view key) const {
  const auto found = std::ranges::lower_bound(entries_, key, {}, &CheckpointEntry::key);
  if (found != entries_.end() && found->key() == key) return *found;
  Fail(kBadFile, "'{}' has no entry '{}', which the model restores; save the model again",
       IndexPath().native(), key);
}

fs::path Checkpoint::ShardPath(std::uint32_t shard) const {
  return prefix_.native() + ShardEnding(shard, shard_count_);
}

bool Checkpoint::Owns(const fs::path& file) const {
  return file == IndexPath() || (file.native().starts_with(prefix_.native() + ".data-") &&
                                 file.native().ends_with(std::format("-of-{:05}", shard_count_)));
}

void Checkpoint::Require(bool holds) const {
  if (holds) return;
  Fail(kBadFile, "'{}' is truncated or damaged; copy or save the model again",
       IndexPath().native());
}

void Checkpoint::ReadIndex() {
  const fs::path path = IndexPath();
  std::error_code absent;
  if (!fs::exists(path, absent)) RefuseVersion1(prefix_);
  if (const auto size = fs::file_size(path, absent); !absent && size > kMaxTableBytes) {
    Fail(kTooLarge, "'{}' has {} bytes, and the limit for an index is 1 GiB", path.native(), size);
  }
  const std::string file = ReadStart(path, kMaxTableBytes);
  if (!ResemblesIndex(file)) {
    throw UnreadableCheckpoint(Cause::kMissing, path,
                               "is not a checkpoint's index; copy or save the model again");
  }
  records_ = ReadTable(file).value_or(std::vector<TableRecord>());
  Require(!records_.empty() && records_.front().key.empty());
}

void Checkpoint::ReadHeader() {
  ForEachField(records_.front().value, [this](const ProtoField& field) {
    constexpr std::uint32_t kOldestReaderField = 2;
    if (field.number == HeaderField::kShards) {
      shard_count_ = field.value;
    } else if (field.number == HeaderField::kVersion
                   ? FindField(field.bytes, kOldestReaderField).value > 1
                   : field.number != HeaderField::kBigEndian || field.value != 0) {
      throw UnreadableCheckpoint(Cause::kUnknownFormat, IndexPath(), kNewerFormat);
    }
  });
}

CheckpointEntry Checkpoint::ParseEntry(const TableRecord& record, std::vector<Box>& slices) const {
  CheckpointEntry entry = {.record = &record};
  std::array<std::uint64_t, EntryField::kSlice> numbers{};
  ForEachField(record.value, [&](const ProtoField& field) {
    if (field.number > EntryField::kSlice) {
      throw UnreadableCheckpoint(Cause::kUnknownFormat, IndexPath(), kNewerFormat);
    }
    if (field.number == EntryField::kShape) entry.shape = ParseShape(field.bytes);
    field.number == EntryField::kSlice ? slices.push_back(ParseSlice(field.bytes))
                                       : void(numbers[field.number] = field.value);
  });
  const std::uint64_t type = numbers[EntryField::kType];
  if (type >= kElementSizes.size()) {
    throw UnreadableCheckpoint(Cause::kUnknownFormat, IndexPath(), kNewerFormat);
  }
  entry.type = static_cast<std::int32_t>(type);
  entry.element_size = kElementSizes[type];
  Require(IsValidShape(entry.shape) &&
          (entry.element_size > 0 || entry.type == kStringType || entry.type == kVariantType));
  if (!slices.empty()) return entry;

  const CheckpointPart& part = entry.parts.emplace_back(
      &record, WholeBox(entry.shape), numbers[EntryField::kShard], numbers[EntryField::kOffset],
      numbers[EntryField::kSize], numbers[EntryField::kCrc]);
  const std::uint64_t elements = CountElements(part.box);
  Require(numbers[EntryField::kShard] < shard_count_ && (part.offset | part.size) >> 62 == 0 &&
          (entry.element_size > 0 ? part.size == elements * entry.element_size
                                  : part.size >= elements));
  return entry;
}

// A slice's key begins with a zero byte, so its record comes before that of its tensor.
void Checkpoint::ReadEntries() {
  entries_.reserve(records_.size());
  for (const TableRecord& record : std::span(records_).subspan(1)) {
    std::vector<Box> slices;
    CheckpointEntry entry = ParseEntry(record, slices);
    const std::uint64_t elements = CountElements(WholeBox(entry.shape));
    std::uint64_t covered = 0;
    for (const Box& slice : slices) {
      std::optional<Box> box = FitBox(slice, entry.shape);
      if (!box) return Require(false);
      const std::string key = SliceKey(record.key, slice);
      const auto stored = std::ranges::lower_bound(entries_, key, {}, &CheckpointEntry::key);
      Require(stored != entries_.end() && stored->key() == key && stored->parts.size() == 1 &&
              stored->parts.front().record == stored->record && stored->type == entry.type &&
              stored->shape == ShapeOf(*box));
      covered += CountElements(*box);
      Require(covered <= elements);
      entry.parts.push_back(std::exchange(stored->parts, {}).front());
      entry.parts.back().box = std::move(*box);
    }
    if (!slices.empty() && covered < elements) {
      throw UnreadableCheckpoint(
          Cause::kUnknownFormat, IndexPath(),
          std::format("has only some slices of '{}'; save all of them", record.key));
    }
    entries_.push_back(std::move(entry));
  }
  std::erase_if(entries_, [](const CheckpointEntry& entry) { return entry.parts.empty(); });
}

void Checkpoint::CheckShards() const {
  std::map<std::uint32_t, std::uint64_t> ends;
  for (const CheckpointEntry& entry : entries_) {
    for (const CheckpointPart& part : entry.parts) {
      ends[part.shard] = std::max(ends[part.shard], part.offset + part.size);
    }
  }
  for (const auto& [shard, end] : ends) {
    constexpr std::size_t kPointerStart = 32;
    const fs::path path = ShardPath(shard);
    ReadStart(path, kPointerStart);
    std::error_code unreadable;
    if (const auto size = fs::file_size(path, unreadable); size < end) {
      Fail(kBadFile, "'{}' is truncated: it has {} bytes of {}; copy or save the model again",
           path.native(), size, end);
    }
  }
}

}  // namespace phasor::client
