// Protobuf's binary form, one field at a time. Unlike protozero's reader, this one tells where each
// field lies, so that fields can be moved without being understood and damage can be located.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.h"

namespace phasor::tf::wire {

using Type = protozero::pbf_wire_type;

/// The `bad-file` Refusal for bytes that are not the message they should be.
class Malformed : public Refusal {
 public:
  /// `problem` is a literal, such as "a field is cut short".
  Malformed(const char* where, const char* problem);

  /// Points into the bytes that were being read.
  const char* where() const { return where_; }
  const char* problem() const { return problem_; }

 private:
  const char* where_;
  const char* problem_;
};

struct Field {
  std::uint32_t number = 0;
  Type type = Type::unknown;
  /// The value of a varint field.
  std::uint64_t varint = 0;
  /// The payload of any other field, without its tag and length.
  std::string_view bytes;
  /// All of the field, from its tag on.
  std::string_view raw;

  bool IsBytes(std::uint32_t wanted) const {
    return number == wanted && type == Type::length_delimited;
  }
  bool IsVarint(std::uint32_t wanted) const { return number == wanted && type == Type::varint; }
};

enum class Step : std::uint8_t { kField, kEnd, kTruncated, kInvalid };

struct LongVarint {
  std::uint64_t value;
  std::uint8_t size;
  Step step;
};

/// Takes and returns values, not references, so that a caller's cursor can stay in registers.
LongVarint ReadLongVarint(std::string_view bytes);

/// Takes a varint off the front of `bytes`.
[[gnu::always_inline]] inline Step TakeVarint(std::string_view& bytes, std::uint64_t& value) {
  if (bytes.empty() || static_cast<std::uint8_t>(bytes.front()) >= 0x80) [[unlikely]] {
    const LongVarint read = ReadLongVarint(bytes);
    value = read.value;
    bytes.remove_prefix(read.size);
    return read.step;
  }
  value = static_cast<std::uint8_t>(bytes.front());
  bytes.remove_prefix(1);
  return Step::kField;
}

/// Takes a field off the front of `message`. After kTruncated, `field` has what there was of it.
[[gnu::always_inline]] inline Step TakeField(std::string_view& message, Field& field) {
  if (message.empty()) return Step::kEnd;
  field = {.raw = message};
  std::uint64_t tag = 0;
  if (const Step step = TakeVarint(message, tag); step != Step::kField) return step;
  if (tag < 8 || tag > UINT32_MAX) return Step::kInvalid;
  field.number = static_cast<std::uint32_t>(tag >> 3);
  field.type = static_cast<Type>(tag & 7);

  std::uint64_t size = 0;
  Step step = Step::kField;
  if (field.type == Type::length_delimited) {
    step = TakeVarint(message, size);
  } else if (field.type == Type::varint) {
    step = TakeVarint(message, field.varint);
  } else if (field.type == Type::fixed32 || field.type == Type::fixed64) {
    size = field.type == Type::fixed32 ? 4 : 8;
  } else {
    step = Step::kInvalid;
  }
  if (step != Step::kField) return step;
  field.bytes = message.substr(0, size);
  if (size > message.size()) return Step::kTruncated;
  message.remove_prefix(size);
  field.raw.remove_suffix(message.size());
  return Step::kField;
}

[[noreturn]] void ThrowMalformed(const char* where, Step step);

/// For a range-based loop over a message's fields. Throws Malformed.
class Fields {
 public:
  struct End {};

  class Iterator {
   public:
    explicit Iterator(std::string_view message) : rest_(message) {}

    /// Reads the next field, so that the loop has one inlined copy of the decoder.
    [[gnu::always_inline]] bool operator!=(End /*end*/) {
      const Step step = TakeField(rest_, field_);
      if (step > Step::kEnd) [[unlikely]]
        ThrowMalformed(field_.raw.data(), step);
      return step == Step::kField;
    }
    const Field& operator*() const { return field_; }
    void operator++() {}

   private:
    std::string_view rest_;
    Field field_;
  };

  explicit Fields(std::string_view message) : message_(message) {}

  Iterator begin() const { return Iterator(message_); }
  static End end() { return {}; }

 private:
  std::string_view message_;
};

/// The first field of that number, which in canonical bytes is the only one. Throw Malformed.
std::optional<std::string_view> FindBytes(std::string_view message, std::uint32_t number);
std::optional<std::uint64_t> FindVarint(std::string_view message, std::uint32_t number);

/// As FindBytes(), but an absent string or message reads as an empty one.
inline std::string_view BytesOf(std::string_view message, std::uint32_t number) {
  return FindBytes(message, number).value_or("");
}

/// Each value of a repeated string or message.
inline std::vector<std::string_view> AllBytes(std::string_view message, std::uint32_t number) {
  std::vector<std::string_view> values;
  for (const Field& field : Fields(message)) {
    if (field.IsBytes(number)) values.push_back(field.bytes);
  }
  return values;
}

/// The fields of an entry of any map.
inline constexpr std::uint32_t kMapKey = 1;
inline constexpr std::uint32_t kMapValue = 2;

/// The value under `key` in the map that is the field `number`.
inline std::optional<std::string_view> FindInMap(std::string_view message, std::uint32_t number,
                                                 std::string_view key) {
  for (const Field& entry : Fields(message)) {
    if (entry.IsBytes(number) && BytesOf(entry.bytes, kMapKey) == key) {
      return BytesOf(entry.bytes, kMapValue);
    }
  }
  return std::nullopt;
}

/// Calls `visit` with the value of each varint in a packed field. Throws Malformed.
template <typename Visit>
void ForEachPacked(std::string_view packed, const Visit& visit) {
  while (!packed.empty()) {
    const char* where = packed.data();
    std::uint64_t value = 0;
    if (const Step step = TakeVarint(packed, value); step != Step::kField) {
      ThrowMalformed(where, step);
    }
    visit(value);
  }
}

/// Lengthens `run` by `next` if that begins where `run` ends, and tells whether it did.
inline bool Extend(std::string_view& run, std::string_view next) {
  if (run.data() + run.size() != next.data()) return false;
  run = {run.data(), run.size() + next.size()};
  return true;
}

inline void AppendVarint(std::uint64_t value, std::string& out) {
  protozero::write_varint(std::back_inserter(out), value);
}

inline void AppendTag(std::uint32_t number, Type type, std::string& out) {
  AppendVarint(std::uint64_t{number} << 3 | static_cast<std::uint32_t>(type), out);
}

inline void AppendVarintField(std::uint32_t number, std::uint64_t value, std::string& out) {
  AppendTag(number, Type::varint, out);
  AppendVarint(value, out);
}

inline void AppendBytesField(std::uint32_t number, std::string_view bytes, std::string& out) {
  AppendTag(number, Type::length_delimited, out);
  AppendVarint(bytes.size(), out);
  out.append(bytes);
}

inline std::string MapEntry(std::string_view key, std::string_view value) {
  std::string entry;
  AppendBytesField(kMapKey, key, entry);
  AppendBytesField(kMapValue, value, entry);
  return entry;
}

/// The length of the longest prefix that is UTF-8.
std::size_t Utf8Length(std::string_view text);

inline bool IsUtf8(std::string_view text) {
  // Nearly every name is ASCII, which is checked a word at a time.
  std::uint64_t bits = 0;
  if (std::uint64_t word = 0; text.size() >= sizeof word) {
    for (std::size_t i = 0; i < text.size(); i += sizeof word) {
      std::memcpy(&word, text.data() + std::min(i, text.size() - sizeof word), sizeof word);
      bits |= word;
    }
  } else {
    for (const char c : text) bits |= static_cast<std::uint8_t>(c);
  }
  return (bits & 0x8080808080808080) == 0 || Utf8Length(text) == text.size();
}

/// Throws Malformed unless `text` is UTF-8, as protobuf requires of every `string` field.
inline void RequireUtf8(std::string_view text) {
  if (!IsUtf8(text)) [[unlikely]]
    throw Malformed(text.data(), "a name or other string is not UTF-8");
}

}  // namespace phasor::tf::wire
