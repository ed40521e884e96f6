#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <string_view>

namespace phasor {

/// A hash map keyed by names, which must outlive the map.
template <typename Value>
using ByName = boost::unordered_flat_map<std::string_view, Value, std::hash<std::string_view>>;

}  // namespace phasor
