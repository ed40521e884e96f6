#include "engine/base/digest.h"

#include <bit>
#include <format>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace phasor {

static_assert(std::endian::native == std::endian::little,
              "fingerprints and snapshots hold little-endian numbers");

std::uint64_t Hash64(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

Digest Digest::Of(std::string_view bytes, std::uint64_t seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return {hash.high64, hash.low64};
}

std::string Digest::Hex() const { return std::format("{:016x}{:016x}", high, low); }

Hasher& Hasher::Text(std::string_view text) {
  constexpr std::size_t kLongestCopied = 256;
  Number(static_cast<std::int64_t>(text.size()));
  return text.size() > kLongestCopied ? Add(Digest::Of(text)) : Raw(text);
}

Digest Hasher::Finish() {
  const Digest digest = Digest::Of(bytes_);
  bytes_.clear();
  return digest;
}

}  // namespace phasor
