// A TensorFlow checkpoint: PREFIX.index lists its tensors, and says where their bytes lie in the
// shards PREFIX.data-00000-of-0000N.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/client/checkpoint/box.h"
#include "protocol/client/checkpoint/table.h"
#include "protocol/client/failure.h"

namespace phasor::client {

/// The fields of TensorFlow's BundleHeaderProto and BundleEntryProto, which the index holds.
struct HeaderField {
  enum : std::uint8_t { kShards = 1, kBigEndian, kVersion };
};
struct EntryField {
  enum : std::uint8_t { kType = 1, kShape, kShard, kOffset, kSize, kCrc, kSlice };
};

/// The DataTypes whose elements have no fixed size.
inline constexpr std::int32_t kStringType = 7;
inline constexpr std::int32_t kVariantType = 21;

/// A tensor, or a slice of one, that lies in one stretch of one shard.
struct CheckpointPart {
  const TableRecord* record = nullptr;
  Box box;
  std::uint32_t shard = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint32_t masked_crc = 0;
};

struct CheckpointEntry {
  const TableRecord* record = nullptr;
  /// TensorFlow's DataType.
  std::int32_t type = 0;
  Shape shape;
  /// Zero for strings and variants.
  std::uint32_t element_size = 0;
  std::vector<CheckpointPart> parts;

  const std::string& key() const { return record->key; }
};

/// The checkpoint shows no damage, but cannot be read.
class UnreadableCheckpoint : public Failure {
 public:
  enum class Cause : std::uint8_t {
    /// A file is absent, or something else stands in for it.
    kMissing,
    kUnknownFormat,
  };

  /// `problem` completes a sentence about the file, and gives the cure.
  UnreadableCheckpoint(Cause cause, const std::filesystem::path& file, std::string_view problem);

  Cause cause() const { return cause_; }
  /// The message, without the file's folder.
  const std::string& brief() const { return brief_; }

 private:
  Cause cause_;
  std::string brief_;
};

/// Every failure is `bad-file` or `too-large`, and names the file.
class Checkpoint {
 public:
  /// Reads the index, and checks that the shards are long enough. May throw UnreadableCheckpoint.
  explicit Checkpoint(std::filesystem::path prefix);
  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;

  /// By key.
  std::span<const CheckpointEntry> entries() const { return entries_; }
  const CheckpointEntry& At(std::string_view key) const;

  std::filesystem::path IndexPath() const { return prefix_.native() + ".index"; }
  std::filesystem::path ShardPath(std::uint32_t shard) const;
  /// True for the index, and for any of its shards.
  bool Owns(const std::filesystem::path& file) const;

 private:
  void ReadIndex();
  void ReadHeader();
  void ReadEntries();
  /// A tensor that lies in slices gets no parts, and those slices are added to `slices`.
  CheckpointEntry ParseEntry(const TableRecord& record, std::vector<Box>& slices) const;
  void CheckShards() const;
  void Require(bool holds) const;

  std::filesystem::path prefix_;
  std::uint32_t shard_count_ = 0;
  std::vector<TableRecord> records_;
  std::vector<CheckpointEntry> entries_;
};

/// What ends the name of a shard's file.
std::string ShardEnding(std::uint32_t shard, std::uint32_t count);

}  // namespace phasor::client
