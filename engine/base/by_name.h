#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <string_view>

namespace phasor {

/// The names must outlive it.
template <typename Value>
using ByName = boost::unordered_flat_map<std::string_view, Value, std::hash<std::string_view>>;

}  // namespace phasor
