#include "engine/tensorflow/canonical.h"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <boost/endian/conversion.hpp>

#include "engine/base/limits.h"

// Recursion here is as deep as messages nest, which kMaxMessageNesting bounds.

namespace phasor::tf {
namespace {

using Kind = FieldType::Kind;

/// Fields are sorted by rank. A known field's rank is its number, which lies between these two.
constexpr std::uint32_t kDroppedRank = 0;
constexpr std::uint32_t kUnknownRank = UINT32_MAX;
/// Bounds the memory that sorting one message takes.
constexpr std::uint32_t kMaxUnorderedFields = 50'000'000;

/// The varint that protobuf writes after reading `value` into a field of this kind.
std::uint64_t Narrow(Kind kind, std::uint64_t value) {
  if (kind == Kind::kBool) return value != 0 ? 1 : 0;
  if (kind == Kind::kUint32) return static_cast<std::uint32_t>(value);
  if (kind == Kind::kInt32) return std::int64_t{static_cast<std::int32_t>(value)};
  return value;
}

std::size_t VarintSize(std::uint64_t value) {
  return value < 0x80 ? 1 : protozero::length_of_varint(value);
}

bool HasShortestVarints(const wire::Field& field) {
  std::size_t size = VarintSize(std::uint64_t{field.number} << 3) + field.bytes.size();
  if (field.type == wire::Type::varint) size += VarintSize(field.varint);
  if (field.type == wire::Type::length_delimited) size += VarintSize(field.bytes.size());
  return size == field.raw.size();
}

/// Negative zero does not count as zero, since its bits differ.
inline bool IsZero(const FieldType& type, const wire::Field& field) {
  if (field.type == wire::Type::varint) return Narrow(type.kind, field.varint) == 0;
  if (field.type == wire::Type::length_delimited) return field.bytes.empty();
  return field.bytes.find_first_not_of('\0') == std::string_view::npos;
}

void RequireWholeValues(const FieldType& type, std::string_view packed) {
  if (packed.size() % (type.kind == Kind::kFixed32 ? 4 : 8) != 0) {
    throw wire::Malformed(packed.data(), "a list of numbers ends in the middle of one");
  }
}

/// A map's keys are all numbers or all strings. The other half of the pair stays empty.
using MapKey = std::pair<std::uint64_t, std::string_view>;

MapKey KeyOf(const MessageType& entry_type, std::string_view entry) {
  MapKey key;
  for (const wire::Field& field : wire::Fields(entry)) {
    const FieldType* type = field.number == wire::kMapKey ? entry_type.Find(field) : nullptr;
    if (type == nullptr) continue;
    if (field.type == wire::Type::fixed64) {
      key.first = boost::endian::load_little_u64(
          reinterpret_cast<const unsigned char*>(field.bytes.data()));
    } else {
      key = {Narrow(type->kind, field.varint), field.bytes};
    }
  }
  return key;
}

bool IsMap(const FieldType& type) { return type.message != nullptr && type.message->is_map_entry; }

bool IsCanonical(const MessageType& type, std::string_view bytes, int depth);

bool IsCanonicalList(const FieldType& type, std::string_view packed) {
  if (packed.empty()) return false;
  if (type.wire_type != wire::Type::varint) {
    RequireWholeValues(type, packed);
    return true;
  }
  std::size_t size = 0;
  bool narrow = true;
  wire::ForEachPacked(packed, [&](std::uint64_t value) {
    size += VarintSize(value);
    narrow &= Narrow(type.kind, value) == value;
  });
  return narrow && size == packed.size();
}

bool IsCanonicalValue(const FieldType& type, const wire::Field& field, int depth) {
  if (type.message != nullptr) return IsCanonical(*type.message, field.bytes, depth + 1);
  if (type.IsPacked()) {
    return field.type == wire::Type::length_delimited && IsCanonicalList(type, field.bytes);
  }
  if (type.kind == Kind::kString) wire::RequireUtf8(field.bytes);
  return Narrow(type.kind, field.varint) == field.varint &&
         (type.repeated || type.has_presence || !IsZero(type, field));
}

/// Stops at the first departure, so only `true` means that all of `bytes` was checked.
bool IsCanonical(const MessageType& type, std::string_view bytes, int depth) {
  if (depth > kMaxMessageNesting) RefuseDeepNesting();
  std::uint32_t last_rank = 0;
  std::uint32_t oneofs = 0;
  std::size_t count = 0;
  MapKey last_key;
  for (const wire::Field& field : wire::Fields(bytes)) {
    ++count;
    if (!HasShortestVarints(field)) return false;
    const FieldType* known = type.Find(field);
    if (known == nullptr) {
      if (type.is_map_entry) return false;
      last_rank = kUnknownRank;
      continue;
    }
    const bool again = field.number == last_rank;
    if (field.number < last_rank || (oneofs & known->oneof) != 0) return false;
    if (again && (!known->repeated || known->IsPacked())) return false;
    if (IsMap(*known)) {
      const MapKey key = KeyOf(*known->message, field.bytes);
      if (again && key <= last_key) return false;
      last_key = key;
    }
    if (!IsCanonicalValue(*known, field, depth)) return false;
    last_rank = field.number;
    oneofs |= known->oneof;
  }
  return !type.is_map_entry || count == 2;
}

/// Adjacent occurrences of one field, or one entry of a map, with what decides their place.
struct Item {
  std::uint32_t rank;
  std::uint32_t position;
  MapKey key;
  std::string_view fields;

  bool operator<(const Item& other) const {
    if (rank != other.rank) return rank < other.rank;
    const auto order = key <=> other.key;
    return std::is_neq(order) ? std::is_lt(order) : position < other.position;
  }
};

using Items = boost::container::small_vector<Item, 16>;

/// Of a oneof, only the last member counts, and only since any other member was set.
void DropDisplacedMembers(const MessageType& type, Items& items) {
  std::uint32_t closed = 0;
  std::array<std::uint32_t, 32> members{};
  for (auto item = items.rbegin(); item != items.rend(); ++item) {
    const std::uint32_t oneof = item->rank == kUnknownRank ? 0 : type.fields[item->rank].oneof;
    if (oneof == 0) continue;
    std::uint32_t& member = members[std::countr_zero(oneof)];
    if (member == 0) member = item->rank;
    if (member != item->rank) closed |= oneof;
    if ((closed & oneof) != 0) item->rank = kDroppedRank;
  }
}

/// In output order.
void Collect(const MessageType& type, std::span<const std::string_view> pieces, Items& items) {
  bool has_oneof = false;
  for (const std::string_view piece : pieces) {
    for (const wire::Field& field : wire::Fields(piece)) {
      const FieldType* known = type.Find(field);
      if (known == nullptr && type.is_map_entry) continue;
      has_oneof |= known != nullptr && known->oneof != 0;
      const std::uint32_t rank = known == nullptr ? kUnknownRank : field.number;
      const auto position = static_cast<std::uint32_t>(items.size());
      if (known != nullptr && IsMap(*known)) {
        items.push_back({rank, position, KeyOf(*known->message, field.bytes), field.raw});
      } else if (items.empty() || items.back().rank != rank ||
                 !wire::Extend(items.back().fields, field.raw)) {
        items.push_back({rank, position, {}, field.raw});
      }
      if (position > kMaxUnorderedFields) {
        Refuse(
            ErrorKind::kTooLarge,
            "a {} has more than {} fields out of order; save it with deterministic serialization",
            type.name, kMaxUnorderedFields);
      }
    }
  }
  if (has_oneof) DropDisplacedMembers(type, items);
  if (!std::is_sorted(items.begin(), items.end())) std::sort(items.begin(), items.end());
}

template <typename Visit>
void ForEachField(std::span<const Item> items, const Visit& visit) {
  for (const Item& item : items) {
    for (const wire::Field& field : wire::Fields(item.fields)) visit(field);
  }
}

void Rewrite(const MessageType& type, std::span<const std::string_view> pieces, int depth,
             std::string& out);

void AppendPlain(const wire::Field& field, std::uint64_t varint, std::string& out) {
  wire::AppendTag(field.number, field.type, out);
  if (field.type == wire::Type::varint) wire::AppendVarint(varint, out);
  if (field.type == wire::Type::length_delimited) wire::AppendVarint(field.bytes.size(), out);
  out.append(field.bytes);
}

/// Puts the length before what was appended since `start`, without a second buffer.
void InsertLength(std::size_t start, std::string& out) {
  std::string length;
  wire::AppendVarint(out.size() - start, length);
  out.insert(start, length);
}

void AppendMessage(const FieldType& type, std::uint32_t number,
                   std::span<const std::string_view> pieces, int depth, std::string& out) {
  if (pieces.size() == 1 && IsCanonical(*type.message, pieces[0], depth + 1)) {
    return wire::AppendBytesField(number, pieces[0], out);
  }
  wire::AppendTag(number, wire::Type::length_delimited, out);
  const std::size_t start = out.size();
  Rewrite(*type.message, pieces, depth + 1, out);
  InsertLength(start, out);
}

void AppendList(const FieldType& type, std::span<const Item> items, std::string& out) {
  const std::size_t before_tag = out.size();
  wire::AppendTag(items.front().rank, wire::Type::length_delimited, out);
  const std::size_t start = out.size();
  const auto append = [&](std::uint64_t value) {
    wire::AppendVarint(Narrow(type.kind, value), out);
  };
  ForEachField(items, [&](const wire::Field& field) {
    if (field.type == wire::Type::varint) {
      append(field.varint);
    } else if (type.wire_type == wire::Type::varint) {
      wire::ForEachPacked(field.bytes, append);
    } else {
      RequireWholeValues(type, field.bytes);
      out.append(field.bytes);
    }
  });
  if (out.size() == start) return out.resize(before_tag);
  InsertLength(start, out);
}

/// `items` are all the occurrences of one field.
void AppendKnown(const FieldType& type, std::span<const Item> items, int depth, std::string& out) {
  const auto append = [&](const wire::Field& field) {
    if (type.kind == Kind::kString) wire::RequireUtf8(field.bytes);
    if (type.message != nullptr) {
      AppendMessage(type, field.number, {&field.bytes, 1}, depth, out);
    } else if (type.repeated || type.has_presence || !IsZero(type, field)) {
      AppendPlain(field, Narrow(type.kind, field.varint), out);
    }
  };
  if (type.IsPacked()) {
    AppendList(type, items, out);
  } else if (IsMap(type)) {
    for (std::size_t i = 0; i < items.size(); ++i) {
      const bool overwritten = i + 1 < items.size() && items[i].key == items[i + 1].key;
      if (!overwritten) ForEachField(items.subspan(i, 1), append);
    }
  } else if (type.repeated) {
    ForEachField(items, append);
  } else if (type.message != nullptr) {
    boost::container::small_vector<std::string_view, 2> pieces;
    ForEachField(items, [&](const wire::Field& field) { pieces.push_back(field.bytes); });
    AppendMessage(type, items.front().rank, {pieces.data(), pieces.size()}, depth, out);
  } else {
    wire::Field last;
    ForEachField(items.last(1), [&](const wire::Field& field) { last = field; });
    append(last);
  }
}

/// A map entry always spells out its key and its value, so both start as zero.
std::string ZeroEntry(const MessageType& entry_type) {
  std::string entry;
  for (const std::uint32_t number : {wire::kMapKey, wire::kMapValue}) {
    const wire::Type type = entry_type.fields[number].wire_type;
    wire::AppendTag(number, type, entry);
    entry.append(type == wire::Type::fixed64 ? 8 : 1, '\0');
  }
  return entry;
}

void Rewrite(const MessageType& type, std::span<const std::string_view> pieces, int depth,
             std::string& out) {
  if (depth > kMaxMessageNesting) RefuseDeepNesting();
  Items items;
  std::string zeros;
  if (type.is_map_entry) {
    zeros = ZeroEntry(type);
    Collect(type, {{zeros, pieces.front()}}, items);
  } else {
    Collect(type, pieces, items);
  }
  for (std::span<const Item> rest(items.data(), items.size()); !rest.empty();) {
    const std::uint32_t rank = rest.front().rank;
    const std::span<const Item> run(rest.begin(),
                                    std::ranges::upper_bound(rest, rank, {}, &Item::rank));
    if (rank == kUnknownRank) {
      ForEachField(run, [&](const wire::Field& field) { AppendPlain(field, field.varint, out); });
    } else if (rank != kDroppedRank) {
      AppendKnown(type.fields[rank], run, depth, out);
    }
    rest = rest.subspan(run.size());
  }
}

}  // namespace

std::string_view Canonical(const MessageType& type, std::string_view bytes, std::string& scratch) {
  if (IsCanonical(type, bytes, 0)) return bytes;
  scratch.clear();
  scratch.reserve(bytes.size());
  Rewrite(type, {&bytes, 1}, 0, scratch);
  return scratch;
}

std::string CanonicalMerge(const MessageType& type, std::span<const std::string_view> pieces) {
  // Rewrite() copies the parts that are canonical, so a long message would only be checked twice.
  constexpr std::size_t kLongMessage = 4096;
  const bool is_short = pieces.size() == 1 && pieces[0].size() < kLongMessage;
  if (is_short && IsCanonical(type, pieces[0], 0)) return std::string(pieces[0]);
  std::string out;
  if (pieces.size() == 1) out.reserve(pieces[0].size());
  Rewrite(type, pieces, 0, out);
  return out;
}

void RefuseDeepNesting() {
  Refuse(ErrorKind::kTooLarge,
         "messages are nested more than {} deep, which TensorFlow cannot read either; "
         "flatten the attribute or value",
         kMaxMessageNesting);
}

}  // namespace phasor::tf
