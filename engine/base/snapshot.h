// How the engine's state crosses to storage and back: as named sections of opaque bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace phasor {

class RawColumn;

struct Section {
  /// Unique within a snapshot. Memoized results begin with "memo/": they can be computed again.
  std::string_view name;
  /// The version of the layout and, for memoized results, of the rule that computed them.
  std::uint32_t version;
};

class SnapshotWriter {
 public:
  virtual ~SnapshotWriter() = default;
  /// `bytes` may be gigabytes long, and is valid only during the call.
  virtual void Write(Section section, std::span<const std::byte> bytes) = 0;
  /// By default passes the column's bytes to Write(). An override may Freeze() it and write later.
  virtual void WriteColumn(Section section, const RawColumn& column);
};

class SnapshotReader {
 public:
  virtual ~SnapshotReader() = default;
  /// Returns nullopt if the section is absent or has another version.
  virtual std::optional<std::size_t> Size(Section section) = 0;
  /// Fills `bytes`, which has the section's size. False if the stored copy is damaged.
  virtual bool Read(Section section, std::span<std::byte> bytes) = 0;
};

}  // namespace phasor
