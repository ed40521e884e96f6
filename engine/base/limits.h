// The stated limits. Input past one is refused as `too-large`.
#pragma once

#include <cstddef>
#include <cstdint>

namespace phasor {

/// Protocol buffers cannot be longer.
inline constexpr std::size_t kMaxFileBytes = (std::size_t{1} << 31) - 1;
/// Nodes, functions and signature entries of one graph, together.
inline constexpr std::uint32_t kMaxVertices = 100'000'000;
inline constexpr std::size_t kMaxNameBytes = 65'535;
/// The k of a tensor `n:k`.
inline constexpr std::int32_t kMaxPort = (1 << 24) - 1;
/// Messages inside messages, in an attribute or a text file.
inline constexpr int kMaxMessageNesting = 100;
/// The JSON text of the value that one replacement is given.
inline constexpr std::size_t kMaxValueBytes = std::size_t{16} << 20;

}  // namespace phasor
