// The CRC-32C by which TensorFlow tells that a checkpoint's data is whole.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace phasor::client {

/// The CRC of the bytes that gave `crc`, followed by these. That of no bytes is 0.
std::uint32_t ExtendCrc(std::uint32_t crc, std::string_view bytes);

/// The CRC of two pieces end to end, from the CRC of each.
std::uint32_t JoinCrcs(std::uint32_t first, std::uint32_t second, std::uint64_t second_size);

/// The form in which files hold a CRC.
constexpr std::uint32_t MaskCrc(std::uint32_t crc) { return std::rotr(crc, 15) + 0xa282ead8; }

}  // namespace phasor::client
