// The one spelling of a replacement's value, since the engine compares values as text.
#pragma once

#include <string>
#include <string_view>

namespace phasor {

/// Equal JSON values give equal text: 1, 1.0 and 1e0 are all `1`. Integers of 64 bits and doubles
/// keep their exact values. Throws a Refusal unless `typed` is a number, a string, a boolean or a
/// nested list of those.
std::string NormalizeValue(std::string_view typed);

}  // namespace phasor
