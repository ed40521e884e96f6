// Streams the values of a checkpoint's tensors in bounded memory, and checks their CRCs.
#pragma once

#include <kj/io.h>

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string_view>

#include "protocol/client/checkpoint/checkpoint.h"

namespace phasor::client {

/// Receives consecutive pieces.
using ValueSink = std::function<void(std::string_view)>;

/// Each thread needs its own. Every failure is `bad-file`, and names the shard.
class ValueReader {
 public:
  /// `on_read` is told how many bytes each read has brought.
  explicit ValueReader(const Checkpoint& checkpoint, std::function<void(std::size_t)> on_read = {})
      : checkpoint_(checkpoint), on_read_(std::move(on_read)) {}

  /// Gives the elements in `box` in row-major order, however they are sliced, and as a TensorProto
  /// holds them: numbers as its `tensor_content`, and each string or variant as a whole field.
  /// Returns the bytes of the elements themselves. Damage may show only after the last piece.
  std::uint64_t Read(const CheckpointEntry& entry, const Box& box, const ValueSink& sink);

  /// Gives some of the stored bytes of a tensor that has one part, and returns their CRC.
  std::uint32_t ReadStretch(const CheckpointEntry& entry, std::uint64_t start, std::uint64_t size,
                            const ValueSink& sink);
  /// Fails unless this is the CRC of the whole part.
  void CheckCrc(const CheckpointEntry& entry, const CheckpointPart& part, std::uint32_t crc) const;

  /// Valid until the next call.
  int Descriptor(std::uint32_t shard);

 private:
  class Cursor;
  class PartReader;

  void Fill(std::uint32_t shard, std::uint64_t offset, std::span<char> buffer);
  [[noreturn]] void FailDamaged(const CheckpointEntry& entry, const CheckpointPart& part) const;

  const Checkpoint& checkpoint_;
  std::function<void(std::size_t)> on_read_;
  std::map<std::uint32_t, kj::AutoCloseFd> open_;
};

}  // namespace phasor::client
