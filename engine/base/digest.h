// Hashing with XXH3, whose results are specified and so may be stored.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace phasor {

std::uint64_t Hash64(std::string_view bytes, std::uint64_t seed = 0);

struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  static Digest Of(std::string_view bytes, std::uint64_t seed = 0);
  std::string Hex() const;

  auto operator<=>(const Digest&) const = default;
  friend std::size_t hash_value(const Digest& digest) { return digest.low; }
};

/// The bytes of a plain value.
template <typename T>
std::string_view BytesOf(const T& value) {
  static_assert(std::has_unique_object_representations_v<T>);
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

template <typename T>
std::string_view BytesOfAll(std::span<const T> values) {
  static_assert(std::has_unique_object_representations_v<T>);
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// A hash of a few numbers or ids.
template <typename... Numbers>
std::uint64_t Mix(Numbers... numbers) {
  return Hash64(BytesOf(std::array{static_cast<std::uint64_t>(numbers)...}));
}

/// Hashes a sequence of parts so that different sequences have different bytes.
class Hasher {
 public:
  Hasher() { bytes_.reserve(kUsualBytes); }
  /// The tag keeps hashes of different sorts of things apart.
  explicit Hasher(std::string_view tag) : Hasher() { Text(tag); }

  Hasher& Text(std::string_view text);
  Hasher& Number(std::int64_t number) { return Raw(BytesOf(number)); }
  Hasher& Add(const Digest& digest) { return Raw(BytesOf(digest)); }

  /// Leaves the hasher empty, for reuse.
  Digest Finish();

 private:
  static constexpr std::size_t kUsualBytes = 256;

  Hasher& Raw(std::string_view bytes) {
    bytes_.append(bytes);
    return *this;
  }

  std::string bytes_;
};

}  // namespace phasor
