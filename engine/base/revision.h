#pragma once

#include <cstdint>

namespace phasor {

/// Rises by one with each batch that is logged. An empty graph starts at 0.
using Revision = std::uint64_t;

}  // namespace phasor
