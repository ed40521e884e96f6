#include "protocol/client/checkpoint/crc32c.h"

#include <array>
#include <cstring>

#ifdef __x86_64__
#include <nmmintrin.h>
#endif

namespace phasor::client {
namespace {

// A CRC is a polynomial over GF(2), whose highest bit is the coefficient of x^0.
constexpr std::uint32_t kOne = 0x80000000;

constexpr std::uint32_t TimesX(std::uint32_t value) {
  return (value >> 1) ^ ((value & 1) * 0x82f63b78);
}

constexpr std::uint32_t Multiply(std::uint32_t a, std::uint32_t b) {
  std::uint32_t product = 0;
  for (; a != 0; a <<= 1, b = TimesX(b)) product ^= (a >> 31) * b;
  return product;
}

/// The factor that moves a CRC past this many bytes.
constexpr std::uint32_t ShiftBy(std::uint64_t bytes) {
  std::uint32_t factor = kOne;
  for (std::uint32_t power = kOne >> 8; bytes != 0; bytes >>= 1, power = Multiply(power, power)) {
    if ((bytes & 1) != 0) factor = Multiply(factor, power);
  }
  return factor;
}

constexpr auto kByteSteps = [] {
  std::array<std::uint32_t, 256> steps{};
  for (std::uint32_t byte = 0; byte < steps.size(); ++byte) steps[byte] = Multiply(byte, kOne >> 8);
  return steps;
}();

#ifdef __x86_64__
/// Takes whole words off the front of `bytes`. The instruction has a latency of three cycles, so
/// it works on three lanes at once.
[[gnu::target("sse4.2")]] std::uint32_t TakeWords(std::uint32_t state, std::string_view& bytes) {
  constexpr std::size_t kLane = 8 << 10;
  constexpr std::uint32_t kPastLane = ShiftBy(kLane);
  const auto word = [](const char* at) {
    std::uint64_t value = 0;
    std::memcpy(&value, at, sizeof value);
    return value;
  };
  for (; bytes.size() >= 3 * kLane; bytes.remove_prefix(3 * kLane)) {
    std::uint64_t first = state;
    std::uint64_t second = 0;
    std::uint64_t third = 0;
    for (const char *at = bytes.data(), *end = at + kLane; at != end; at += 8) {
      first = _mm_crc32_u64(first, word(at));
      second = _mm_crc32_u64(second, word(at + kLane));
      third = _mm_crc32_u64(third, word(at + (2 * kLane)));
    }
    state = Multiply(Multiply(first, kPastLane) ^ second, kPastLane) ^ third;
  }
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    state = _mm_crc32_u64(state, word(&bytes.front()));
  }
  return state;
}
#endif

}  // namespace

std::uint32_t ExtendCrc(std::uint32_t crc, std::string_view bytes) {
  std::uint32_t state = ~crc;
#ifdef __x86_64__
  if (__builtin_cpu_supports("sse4.2")) state = TakeWords(state, bytes);
#endif
  for (const char byte : bytes) {
    state = (state >> 8) ^ kByteSteps[(state ^ static_cast<std::uint8_t>(byte)) & 0xff];
  }
  return ~state;
}

std::uint32_t JoinCrcs(std::uint32_t first, std::uint32_t second, std::uint64_t second_size) {
  return first == 0 ? second : Multiply(first, ShiftBy(second_size)) ^ second;
}

}  // namespace phasor::client
