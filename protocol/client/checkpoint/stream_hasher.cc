#include "protocol/client/checkpoint/stream_hasher.h"

#include <xxhash.h>

#include <format>

namespace phasor::client {

StreamHasher::StreamHasher() : state_(XXH3_createState()) { XXH3_128bits_reset(state_.get()); }

StreamHasher& StreamHasher::Add(std::string_view bytes) {
  XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
  return *this;
}

std::string StreamHasher::Finish() {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  XXH3_128bits_reset(state_.get());
  return std::format("{:016x}{:016x}", hash.high64, hash.low64);
}

void StreamHasher::Free::operator()(XXH3_state_s* state) const { XXH3_freeState(state); }

}  // namespace phasor::client
