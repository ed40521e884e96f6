#pragma once

#include <functional>
#include <string_view>

namespace phasor {

/// Receives consecutive pieces of a file.
using ByteSink = std::function<void(std::string_view)>;

}  // namespace phasor
