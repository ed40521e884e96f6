// Numbers are stored as they lie in memory. Strings are stored as all their lengths, a CRC of
// those, and then all their bytes. Each variant is stored as its length, its bytes and a CRC.
#include "protocol/client/checkpoint/value_reader.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <queue>

#include "protocol/client/checkpoint/crc32c.h"
#include "protocol/client/checkpoint/fields.h"
#include "text/tensor_fields.h"

namespace phasor::client {
namespace {

/// Small enough to stay in the processor's cache between reading and hashing.
constexpr std::size_t kReadBytes = 192 << 10;
/// The buffers of all slices of one tensor share this much, since they may be read side by side.
constexpr std::size_t kSliceBufferBytes = 8 << 20;
constexpr std::size_t kLeastReadBytes = 256;
constexpr std::size_t kMostOpenShards = 8;

template <typename Number>
std::uint32_t ExtendCrcBy(std::uint32_t crc, Number number) {
  return ExtendCrc(crc, {reinterpret_cast<const char*>(&number), sizeof number});
}

}  // namespace

/// Reads a stretch of a part from front to back.
class ValueReader::Cursor {
 public:
  Cursor(ValueReader& reader, const CheckpointEntry& entry, const CheckpointPart& part,
         std::size_t capacity)
      : reader_(&reader), entry_(&entry), part_(&part), capacity_(capacity), end_(part.size) {}

  /// Counted from the part's start.
  std::uint64_t position() const { return next_ - unread_.size(); }
  /// Of all that has been read from the file since Restart().
  std::uint32_t crc() const { return crc_; }

  void Restart(std::uint64_t start, std::uint64_t end, std::uint32_t crc) {
    next_ = start;
    end_ = end;
    unread_ = {};
    crc_ = crc;
  }

  /// `sink` may be empty.
  void Pass(std::uint64_t size, const ValueSink& sink) {
    while (size > 0) {
      const std::string_view piece = Take(size);
      size -= piece.size();
      if (sink) sink(piece);
    }
  }

  std::uint64_t TakeVarint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(Take(1).front());
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    reader_->FailDamaged(*entry_, *part_);
  }

  std::uint32_t TakeFixed32() {
    std::uint32_t value = 0;
    for (int shift = 0; shift < 32; shift += 8) {
      value |= std::uint32_t{static_cast<std::uint8_t>(Take(1).front())} << shift;
    }
    return value;
  }

 private:
  /// At least one byte.
  std::string_view Take(std::uint64_t most) {
    if (unread_.empty()) {
      if (next_ == end_) reader_->FailDamaged(*entry_, *part_);
      if (!buffer_) {
        buffer_ = std::make_unique_for_overwrite<char[]>(std::min(capacity_, part_->size));
      }
      const std::size_t size = std::min(capacity_, end_ - next_);
      reader_->Fill(part_->shard, part_->offset + next_, {buffer_.get(), size});
      next_ += size;
      unread_ = {buffer_.get(), size};
      crc_ = ExtendCrc(crc_, unread_);
    }
    const std::string_view piece = unread_.substr(0, most);
    unread_.remove_prefix(piece.size());
    return piece;
  }

  ValueReader* reader_;
  const CheckpointEntry* entry_;
  const CheckpointPart* part_;
  std::uint64_t capacity_;
  std::unique_ptr<char[]> buffer_;
  std::string_view unread_;
  std::uint64_t next_ = 0;
  std::uint64_t end_;
  std::uint32_t crc_ = 0;
};

/// Reads a part's elements from first to last.
class ValueReader::PartReader {
 public:
  PartReader(ValueReader& reader, const CheckpointEntry& entry, const CheckpointPart& part,
             std::size_t capacity)
      : reader_(reader),
        entry_(entry),
        part_(part),
        bytes_(reader, entry, part, capacity),
        lengths_(reader, entry, part, capacity) {
    if (entry.type == kStringType) FindStrings();
  }

  /// Passes over the elements before `start`. Returns the bytes of those that `sink` gets.
  std::uint64_t Read(std::uint64_t start, std::uint64_t count, const ValueSink& sink) {
    Pass(start - done_, {});
    return Pass(count, sink);
  }

  void Finish() {
    Pass(CountElements(part_.box) - done_, {});
    if (bytes_.position() != part_.size) reader_.FailDamaged(entry_, part_);
    reader_.CheckCrc(entry_, part_, entry_.type == kVariantType ? variants_crc_ : bytes_.crc());
  }

 private:
  void FindStrings() {
    std::uint32_t crc = 0;
    for (std::uint64_t left = CountElements(part_.box); left > 0; --left) {
      const std::uint64_t length = lengths_.TakeVarint();
      crc = length > UINT32_MAX ? ExtendCrcBy(crc, length)
                                : ExtendCrcBy(crc, static_cast<std::uint32_t>(length));
    }
    if (lengths_.TakeFixed32() != MaskCrc(crc)) reader_.FailDamaged(entry_, part_);
    bytes_.Restart(lengths_.position(), part_.size, ExtendCrcBy(crc, MaskCrc(crc)));
    lengths_.Restart(0, lengths_.position(), 0);
  }

  std::uint64_t Pass(std::uint64_t count, const ValueSink& sink) {
    done_ += count;
    std::uint64_t size = count * entry_.element_size;
    bytes_.Pass(size, sink);
    for (; entry_.element_size == 0 && count > 0; --count) {
      size += entry_.type == kStringType ? PassString(sink) : PassVariant(sink);
    }
    return size;
  }

  std::uint64_t PassString(const ValueSink& sink) {
    const std::uint64_t length = lengths_.TakeVarint();
    if (sink) sink(FieldHead(tf::TensorField::kString, length));
    bytes_.Pass(length, sink);
    return length;
  }

  std::uint64_t PassVariant(const ValueSink& sink) {
    const std::uint64_t length = bytes_.TakeVarint();
    variants_crc_ = ExtendCrcBy(variants_crc_, length);
    if (sink) sink(FieldHead(tf::TensorField::kVariant, length));
    bytes_.Pass(length, [&](std::string_view piece) {
      variants_crc_ = ExtendCrc(variants_crc_, piece);
      if (sink) sink(piece);
    });
    variants_crc_ = ExtendCrcBy(variants_crc_, bytes_.TakeFixed32());
    return length;
  }

  ValueReader& reader_;
  const CheckpointEntry& entry_;
  const CheckpointPart& part_;
  Cursor bytes_;
  Cursor lengths_;
  std::uint64_t done_ = 0;
  std::uint32_t variants_crc_ = 0;
};

// Each slice holds its elements in the order of the whole tensor, so this is a merge.
std::uint64_t ValueReader::Read(const CheckpointEntry& entry, const Box& box,
                                const ValueSink& sink) {
  struct Source {
    SharedRuns runs;
    std::unique_ptr<PartReader> reader;
  };
  std::vector<Source> sources;
  // The offset of each part's next run, and the part.
  using Next = std::pair<std::uint64_t, std::size_t>;
  std::priority_queue<Next, std::vector<Next>, std::greater<>> queue;
  for (const CheckpointPart& part : entry.parts) {
    const SharedRuns& runs = sources.emplace_back(SharedRuns(part.box, box)).runs;
    if (!runs.done()) queue.emplace(runs.target_offset(), sources.size() - 1);
  }
  const std::size_t capacity =
      std::clamp(kSliceBufferBytes / sources.size(), kLeastReadBytes, kReadBytes);

  std::uint64_t elements = 0;
  std::uint64_t bytes = 0;
  while (!queue.empty() && queue.top().first == elements) {
    const std::size_t index = queue.top().second;
    queue.pop();
    auto& [runs, reader] = sources[index];
    if (!reader) reader = std::make_unique<PartReader>(*this, entry, entry.parts[index], capacity);
    bytes += reader->Read(runs.source_offset(), runs.length(), sink);
    elements += runs.length();
    runs.Next();
    runs.done() ? std::exchange(reader, {})->Finish()
                : void(queue.emplace(runs.target_offset(), index));
  }
  if (!queue.empty() || elements != CountElements(box)) {
    Fail(kBadFile, "'{}' is damaged: the slices of '{}' overlap; save the model again",
         checkpoint_.IndexPath().native(), entry.key());
  }
  return bytes;
}

std::uint32_t ValueReader::ReadStretch(const CheckpointEntry& entry, std::uint64_t start,
                                       std::uint64_t size, const ValueSink& sink) {
  Cursor cursor(*this, entry, entry.parts.front(), kReadBytes);
  cursor.Restart(start, start + size, 0);
  cursor.Pass(size, sink);
  return cursor.crc();
}

void ValueReader::CheckCrc(const CheckpointEntry& entry, const CheckpointPart& part,
                           std::uint32_t crc) const {
  if (MaskCrc(crc) != part.masked_crc) FailDamaged(entry, part);
}

int ValueReader::Descriptor(std::uint32_t shard) {
  if (const auto found = open_.find(shard); found != open_.end()) return found->second.get();
  if (open_.size() == kMostOpenShards) open_.erase(open_.begin());
  const std::filesystem::path path = checkpoint_.ShardPath(shard);
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) Fail(kBadFile, "cannot open '{}': {}", path.native(), std::strerror(errno));
  open_.emplace(shard, kj::AutoCloseFd(fd));
  return fd;
}

void ValueReader::Fill(std::uint32_t shard, std::uint64_t offset, std::span<char> buffer) {
  for (std::span<char> rest = buffer; !rest.empty();) {
    const ssize_t count =
        pread(Descriptor(shard), rest.data(), rest.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) {
      const char* cause = count < 0 ? std::strerror(errno) : "it has become shorter";
      Fail(kBadFile, "cannot read '{}': {}", checkpoint_.ShardPath(shard).native(), cause);
    }
    offset += count;
    rest = rest.subspan(count);
  }
  if (on_read_) on_read_(buffer.size());
}

void ValueReader::FailDamaged(const CheckpointEntry& entry, const CheckpointPart& part) const {
  Fail(kBadFile,
       "'{}' is damaged: the bytes of '{}' do not match their checksum; copy or save the model "
       "again",
       checkpoint_.ShardPath(part.shard).native(), entry.key());
}

}  // namespace phasor::client
